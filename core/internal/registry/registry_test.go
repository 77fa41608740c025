package registry

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestARecordLastsUntilItIsRemoved(t *testing.T) {
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	ctx := t.Context()
	if err := Add(ctx, Record{ID: "a1", Provider: "p", Options: []byte(`{"image":"x"}`)}); err != nil {
		t.Fatal(err)
	}
	if err := Update(ctx, "a1", func(r *Record) { r.Handle = []byte{0, 255} }); err != nil {
		t.Fatal(err)
	}
	if got, err := Get("a1"); err != nil || string(got.Handle) != "\x00\xff" || string(got.Options) != `{"image":"x"}` || got.CreatedAt.IsZero() {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, path := range []string{"sandcastle", "sandcastle/sandboxes/a1", "sandcastle/sandboxes/a1/sandbox.json"} {
		if info, err := os.Stat(filepath.Join(state, path)); err != nil || info.Mode()&0o077 != 0 {
			t.Errorf("%s is not private: %v", path, err)
		}
	}
	if err := errors.Join(Remove(ctx, "a1"), Remove(ctx, "a1")); err != nil {
		t.Fatal(err)
	}
	if err := Update(ctx, "a1", func(*Record) {}); !errors.Is(err, ErrNotFound) {
		t.Errorf("updating a removed record: %v", err)
	}
	if err := Remove(ctx, ".."); err == nil {
		t.Error("a path was taken for an id")
	}
}

func TestOnlyOneOfManyGetsAName(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	var adding sync.WaitGroup
	for i := range 16 {
		adding.Go(func() {
			err := Add(t.Context(), Record{ID: fmt.Sprint(i), Name: "web", Scope: fmt.Sprint(i % 2), Provider: "p"})
			if err != nil && !errors.Is(err, ErrTaken) {
				t.Error(err)
			}
		})
	}
	adding.Wait()
	if all, err := List(); err != nil || len(all) != 2 || all[0].Scope == all[1].Scope {
		t.Errorf("want one for each scope, got %+v, %v", all, err)
	}
}

func TestARecordThatCannotBeReadHidesNoOther(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	for id, content := range map[string]string{"good": "", "torn": `{"version":1,"id":"to`, "later": `{"version":2,"id":[]}`} {
		dir, _ := FolderOf(id)
		err := Add(t.Context(), Record{ID: id, Provider: "p"})
		if err == nil && content != "" {
			err = os.WriteFile(dir.record(), []byte(content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	all, err := List()
	if len(all) != 1 || err == nil || !strings.Contains(err.Error(), "is damaged") || !strings.Contains(err.Error(), "upgrade Sandcastle") {
		t.Errorf("got %+v, %v", all, err)
	}
}
