package core

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

// A field is carried by its name, so one that was renamed on one side would be dropped unseen.
func TestOnlyAnEntryPointsOwnOptionsAreNotCarried(t *testing.T) {
	for options, want := range map[reflect.Type]string{
		reflect.TypeFor[SandboxOptions]():  "",
		reflect.TypeFor[WorktreeOptions](): "",
		reflect.TypeFor[MergeOptions]():    "AllowProtected",
		reflect.TypeFor[SolveOptions]():    "Task MaxRetries SandboxTimeout SandboxImage OnStepStart OnStep OnNotice",
	} {
		var own []string
		for field := range options.Fields() {
			if same, _ := reflect.TypeFor[RunOptions]().FieldByName(field.Name); field.IsExported() && same.Type != field.Type {
				own = append(own, field.Name)
			}
		}
		if got := strings.Join(own, " "); got != want {
			t.Errorf("%v has %q that a run has not, want %q", options, got, want)
		}
	}
}

func TestARunInheritsEveryTimeoutOfItsWorktreeOrSandbox(t *testing.T) {
	var given RunOptions
	for _, value := range reflect.ValueOf(&given).Elem().Fields() {
		if value.Type() == reflect.TypeFor[time.Duration]() {
			value.SetInt(int64(time.Hour))
		}
	}
	for _, outer := range []RunOptions{given.ForWorktree().run(), given.ForSandbox().run()} {
		inner := reflect.ValueOf(RunOptions{}.inheriting(outer))
		for field, value := range reflect.ValueOf(outer).Fields() {
			if field.Type == reflect.TypeFor[time.Duration]() && !inner.FieldByName(field.Name).Equal(value) {
				t.Errorf("%s is not inherited", field.Name)
			}
		}
	}
}
