package conformance

import (
	"context"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// signalCases are about how a command and its descendants are stopped.
var signalCases = []Case{{
	Name:   "signals",
	Demand: "SIGNAL_INTERRUPT and SIGNAL_TERMINATE reach the command as SIGINT and SIGTERM, which it may catch. So it must not start with them ignored, as a shell's background job does.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		for code, signal := range map[int]pb.Signal{7: pb.Signal_SIGNAL_INTERRUPT, 8: pb.Signal_SIGNAL_TERMINATE} {
			c := b.start(ctx, sh(`trap 'exit 7' INT; trap 'exit 8' TERM; echo ready; `+idle), nil)
			if err := c.says("ready"); err != nil {
				return err
			}
			c.signals <- signal
			if err := c.exits(code); err != nil {
				return during("after "+signal.String(), err)
			}
		}
		return nil
	}),
}, {
	Name:   "signals-reach-descendants",
	Demand: "A signal is for the command and all its descendants.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		c := b.start(ctx, sh(`trap : TERM; sh -c "$1"; exit 0`, `trap 'echo caught; exit' TERM; echo ready; `+idle), nil)
		if err := c.says("ready"); err != nil {
			return err
		}
		c.signals <- pb.Signal_SIGNAL_TERMINATE
		return c.prints("ready\ncaught\n")
	}),
}, {
	Name:   "kill",
	Demand: "SIGNAL_KILL ends the command, with code 137, and all its descendants, even with `keep_children`. In the Go SDK it is the end of Exec's context. Other commands go on.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		other, say := b.converse(ctx, sh(`echo ready; read -r word; echo "$word"`))
		h := newHeart(b)
		start := h.start(`trap '' TERM; ` + idle)
		start.KeepChildren = true
		c := b.start(ctx, start, nil)
		return steps(
			func() error { return other.says("ready") },
			func() error { return c.says("ready") },
			func() error { c.signals <- pb.Signal_SIGNAL_KILL; return c.exits(128 + 9) },
			func() error { return h.stops(ctx, "SIGNAL_KILL") },
			func() error { say("alive\n"); return other.prints("ready\nalive\n") },
		)
	}),
}, {
	Name:   "stream-breaks",
	Demand: "If a command's stream breaks, the command and its descendants are killed.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		h := newHeart(b)
		stream, cut := context.WithCancel(ctx)
		defer cut()
		return steps(
			func() error { return b.Abandon(stream, h.start(idle)) },
			func() error { return h.goesOn(ctx, "its start") },
			func() error { cut(); return h.stops(ctx, "its stream broke") },
		)
	}),
}, {
	Name:   "children-end",
	Demand: "A command's descendants are killed when it exits. They do not delay its exit, though they hold its output open.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		h := newHeart(b)
		if err := b.expect(ctx, h.start(""), "ready\n"); err != nil {
			return err
		}
		return h.stops(ctx, "its exit")
	}),
}, {
	Name:   "children-kept",
	Demand: "With `keep_children` a command's descendants outlive it. They do not delay its exit, though they hold its output open.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		h := newHeart(b)
		start := h.start("")
		start.KeepChildren = true
		return steps(
			func() error { return b.expect(ctx, start, "ready\n") },
			func() error { return pause(ctx, stillness) },
			func() error { return h.goesOn(ctx, "its exit") },
			// It can add nothing to a folder, and so ends.
			func() error { return b.expect(ctx, sh(`until mkdir "$1" 2>/dev/null; do rm "$1"; done`, h.file), "") },
		)
	}),
}}
