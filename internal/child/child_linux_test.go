package child

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestRunGivesTheOutcome(t *testing.T) {
	var out strings.Builder
	cmd := exec.Command("sh", "-c", "echo said; exit 7")
	cmd.Stdout = &out
	if exit, ok := errors.AsType[*exec.ExitError](Run(cmd)); !ok || exit.ExitCode() != 7 || out.String() != "said\n" {
		t.Errorf("got %v and %q", exit, &out)
	}
	if err := Run(exec.Command("no-such-program")); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestWaitsInThePollerUntilCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- Run(exec.CommandContext(ctx, "sleep", "600")) }()
	for deadline := time.Now().Add(time.Minute); !parked(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no goroutine waits for the child in the poller")
		}
	}
	cancel()
	if exit, ok := errors.AsType[*exec.ExitError](<-ended); !ok || exit.Exited() {
		t.Errorf("got %v, want a kill", exit)
	}
}

func parked() bool {
	stacks := make([]byte, 1<<20)
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		if strings.Contains(stack, "[IO wait") && strings.Contains(stack, "child.awaitExit") {
			return true
		}
	}
	return false
}
