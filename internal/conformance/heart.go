package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// stillness is how long a heart must miss its beats to count as stopped.
const stillness = time.Second

// heart is a process that keeps adding to a file in the workspace. That shows it
// alive from another connection, or from the host, where its id would mean nothing.
// It ignores polite signals, holds its parent's output open, and ends with the workspace.
type heart struct {
	file string
	// beats says how far it has got.
	beats func(context.Context) (string, error)
}

func newHeart(b *box) *heart {
	h := &heart{file: unique()}
	h.watchFrom(b)
	return h
}

// start returns a command that starts the heart as its grandchild, prints "ready", and goes on to then.
func (h *heart) start(then string) *pb.ExecStart {
	return sh(`(trap '' HUP INT TERM; while echo >>"$1"; do sleep 0.05; done &)
until [ -s "$1" ]; do sleep 0.05; done; echo ready; `+then, h.file)
}

func (h *heart) watchFrom(b *box) {
	h.beats = func(ctx context.Context) (string, error) { return b.output(ctx, sh(`wc -c <"$1"`, h.file)) }
}

func (h *heart) watchFromHost(b *box) {
	h.beats = func(context.Context) (string, error) {
		beats, err := os.ReadFile(filepath.Join(b.hostWorkspace(), h.file))
		return string(beats), err
	}
}

func (h *heart) moves(ctx context.Context, within time.Duration) (bool, error) {
	before, err := h.beats(ctx)
	if err == nil {
		err = pause(ctx, within)
	}
	if err != nil {
		return false, err
	}
	after, err := h.beats(ctx)
	return after != before, err
}

// stopped wants the heart to have stopped by now.
func (h *heart) stopped(ctx context.Context, after string) error {
	if moves, err := h.moves(ctx, stillness); err != nil || !moves {
		return err
	}
	return fmt.Errorf("a descendant of the command was still running after %s", after)
}

// stops wants it to stop soon.
func (h *heart) stops(ctx context.Context, after string) error {
	return eventually(ctx, func() error { return h.stopped(ctx, after) })
}

// goesOn wants it to be running.
func (h *heart) goesOn(ctx context.Context, after string) error {
	return eventually(ctx, func() error {
		if moves, err := h.moves(ctx, pollInterval); err != nil || moves {
			return err
		}
		return errors.New("a descendant of the command was no longer running after " + after)
	})
}

// beating starts a heart under a command that goes on running.
func beating(ctx context.Context, b *box) (*heart, error) {
	h := newHeart(b)
	return h, b.start(ctx, h.start(idle), nil).says("ready")
}
