package vault

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
)

func TestACommandRunsOnceHoweverManyAsk(t *testing.T) {
	v, dir := New(), t.TempDir()
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			if got, err := v.Read(t.Context(), dir, `printf x >> count; printf '%s\ny\r\n\n' "$(cat count)"`); got != "x\ny" || err != nil {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
	readers.Wait()
}

func TestAFailureIsNotRemembered(t *testing.T) {
	v, dir := New(), t.TempDir()
	const command = "test -e unlocked && echo value || ! touch unlocked"
	if _, err := v.Read(t.Context(), dir, command); err == nil {
		t.Fatal("it succeeded while locked")
	}
	if got, err := v.Read(t.Context(), dir, command); got != "value" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestErrorsNameTheCauseAndNotTheValue(t *testing.T) {
	for command, want := range map[string]string{
		"echo hunter22; echo locked: hunter22 >&2; exit 3": "exit status 3)\nlocked: [redacted]",
		"echo":                "printed nothing",
		`printf 'hunter22\0'`: "NUL",
		"yes hunter22":        "64 KiB",
	} {
		_, err := New().Read(t.Context(), t.TempDir(), command)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("%s: got %v, want %q", command, err, want)
		}
	}
}

func TestTheLimitItselfIsAllowed(t *testing.T) {
	got, err := New().Read(t.Context(), t.TempDir(), "head -c 65536 /dev/zero | tr '\\0' a")
	if len(got) != maxSecretBytes || err != nil {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestCancellingGivesItsCause(t *testing.T) {
	cause := errors.New("too slow")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	if _, err := New().Read(ctx, t.TempDir(), "exec sleep 600"); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}
