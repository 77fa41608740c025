package core

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
)

// fill sets all of a value, and fails for what JSON could not bring back.
func fill(t *testing.T, name string, v reflect.Value) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)))
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte(`"text"`))
	case kind == reflect.String:
		v.SetString("/text")
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(7)
	case v.CanUint():
		v.SetUint(7)
	case v.CanFloat():
		v.SetFloat(0.5)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, name, v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, name, v.Index(0))
	case kind == reflect.Map:
		key, item := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(t, name, key)
		fill(t, name, item)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, item)
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if !field.IsExported() {
				t.Fatalf("%s.%s would be lost when a run is resumed", name, field.Name)
			}
			fill(t, name+"."+field.Name, value)
		}
	default:
		t.Fatalf("%s cannot be stored: add it to unstored, and see to it in Resume", name)
	}
}

func recordsAt(dir string) *Records {
	return &Records{project: project.Project{Repo: &git.Repo{Dir: dir}, Dir: "."}}
}

func TestEveryOptionIsStoredOrKnownNotToBe(t *testing.T) {
	// These belong to one process. The first is stored by itself.
	private := []string{"configured", "shared", "commands", "vault"}
	var options RunOptions
	for field, value := range reflect.ValueOf(&options).Elem().Fields() {
		if !field.IsExported() && !slices.Contains(private, field.Name) {
			t.Errorf("%s would be lost when a run is resumed: store it, or add it to this test", field.Name)
		} else if field.IsExported() && !slices.Contains(unstored, field.Name) {
			fill(t, field.Name, value)
		}
	}
	rs := recordsAt(t.TempDir())
	r := &request{RunOptions: options, project: rs.project}
	r.configured, r.Trust = &options, true
	encoded, err := r.encodeOptions()
	if err != nil {
		t.Fatal(err)
	}
	got, err := rs.decodeOptions(t.Context(), encoded, nil)
	if err != nil {
		t.Fatal(err)
	}
	configured := got.configured
	got.configured, configured.vault = nil, nil
	for _, got := range []*RunOptions{got, configured} {
		if !reflect.DeepEqual(*got, options) {
			t.Errorf(" got %+v\nwant %+v", *got, options)
		}
	}
}

func TestARepositorysSecretIsNeverFilledInFromTheHost(t *testing.T) {
	t.Setenv("CLOUD_TOKEN", "made-up-1234")
	rs, env := recordsAt(t.TempDir()), map[string]string{"CLOUD_TOKEN": "made-up-1234"}
	r := &request{RunOptions: RunOptions{Env: env, Prompt: "Use made-up-1234.", configured: &RunOptions{Env: env}}, project: rs.project}
	r.Dir = rs.project.Repo.Dir
	encoded, err := r.encodeOptions()
	if err != nil || strings.Contains(string(encoded), "made-up") {
		t.Fatal(err, string(encoded))
	}
	if _, err := rs.decodeOptions(t.Context(), encoded, nil); err == nil || !strings.Contains(err.Error(), "--env CLOUD_TOKEN=") {
		t.Errorf("got %v, want a refusal", err)
	}
	if got, err := rs.decodeOptions(t.Context(), encoded, map[string]string{"CLOUD_TOKEN": `a "b"`}); err != nil || got.Prompt != `Use a "b".` {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestStoredOptionsThatCannotBeHonouredAreRefused(t *testing.T) {
	for encoded, want := range map[string]string{
		`{"version": 2}`: "upgrade Sandcastle",
		`{"version": 1, "text": "{\"given\": {\"MaxRegret\": 1}}"}`:  "MaxRegret",
		`{"version": 1, "text": "{\"given\": {\"Trust\": true}}"}`:   "Trust",
		`{"version": 1, "text": "{\"given\": {\"configured\": 1}}"}`: "configured",
		`{"version": 1, "te`: "unexpected end",
	} {
		if _, err := recordsAt(t.TempDir()).decodeOptions(t.Context(), []byte(encoded), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", encoded, err, want)
		}
	}
}
