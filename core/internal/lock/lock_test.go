package lock

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
)

func TestAWaiterThatGivesUpDoesNotKeepTheLock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "lock")
	first, err := Try(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Try(path); !errors.Is(err, ErrHeld) {
		t.Fatalf("a second Try gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Wait(ctx, path); !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled Wait gave %v", err)
	}
	first.Release()
	for range 20 {
		next, err := Wait(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		next.Release()
	}
}
