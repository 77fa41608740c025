package core

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

// A field is carried by its name, so one that was renamed on one side would be dropped unseen.
func TestOnlyAnEntryPointsOwnOptionsAreNotCarried(t *testing.T) {
	run := reflect.TypeFor[RunOptions]()
	for pair, want := range map[[2]reflect.Type]string{
		{reflect.TypeFor[SandboxOptions](), run}:  "",
		{reflect.TypeFor[WorktreeOptions](), run}: "",
		{reflect.TypeFor[MergeOptions](), run}:    "AllowProtected",
		{reflect.TypeFor[SolveOptions](), run}:    "Task MaxRetries SandboxTimeout SandboxImage OnStepStart OnStep OnNotice",

		{reflect.TypeFor[SandboxQuery](), reflect.TypeFor[AcquireOptions]()}: "Unrecorded",
	} {
		options, other := pair[0], pair[1]
		var own []string
		for field := range options.Fields() {
			if same, _ := other.FieldByName(field.Name); field.IsExported() && same.Type != field.Type {
				own = append(own, field.Name)
			}
		}
		if got := strings.Join(own, " "); got != want {
			t.Errorf("%v has %q that %v has not, want %q", options, got, other, want)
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
