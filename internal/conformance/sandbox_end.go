package conformance

import (
	"context"
	"errors"
	"os"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// endCases are about the end of a sandbox, and of its plugin.
var endCases = []Case{{
	Name:   "sandboxes-apart",
	Demand: "One process of a plugin serves many sandboxes. Each has its own files, and goes on when another is destroyed.",
	run: withSandbox(func(ctx context.Context, s *Suite, b *box) error {
		other, err := s.create(&pb.CreateRequest{})
		if err != nil {
			return err
		}
		defer s.discard(other)
		name := unique()
		c, say := b.converse(ctx, sh(`: >"$1"; echo ready; read -r word; echo "$word"`, name))
		return steps(
			func() error { return c.says("ready") },
			func() error {
				return other.expect(ctx, sh(`[ ! -e "$1" ] || echo "it sees the other's file"`, name), "")
			},
			func() error { return s.destroy(other) },
			func() error { say("alive\n"); return c.prints("ready\nalive\n") },
		)
	}),
}, {
	Name:   "destroy",
	Demand: "Destroy returns when no process of the sandbox is left, kept children included. A command that it cuts short does not seem to have succeeded. A shared workspace stays.",
	run: withSandbox(func(ctx context.Context, s *Suite, b *box) error {
		h := newHeart(b)
		start := h.start("")
		start.KeepChildren = true
		c := b.start(ctx, sh("echo ready; "+idle), nil)
		if err := errors.Join(c.says("ready"), b.expect(ctx, start, "ready\n")); err != nil {
			return err
		}
		if err := s.destroy(b); err != nil {
			return err
		}
		if c.exits(0) == nil {
			return errors.New("a command that was running gave exit code 0")
		}
		if err := context.Cause(ctx); err != nil || s.isolation() == sdk.Isolated {
			return during("waiting for a command's stream to end", err)
		}
		h.watchFromHost(b)
		return h.stopped(ctx, "Destroy")
	}),
}, {
	Name:   "exec-after-destroy",
	Demand: "Exec in a sandbox that has been destroyed fails as FAILURE_CLASS_GONE.",
	run: withDestroyed(func(ctx context.Context, _ *Suite, b *box) error {
		_, err := b.Exec(ctx, program("true"), wire.Stdio{})
		return failsAs("Exec", err, sdk.FailureGone)
	}),
}, {
	Name:   "destroy-again",
	Demand: "Destroy succeeds if the sandbox is gone.",
	run:    withDestroyed(func(_ context.Context, s *Suite, b *box) error { return s.destroy(b) }),
}, {
	Name:   "destroy-unknown",
	Demand: "Destroy succeeds if the sandbox never existed, since the host calls it after a Create that failed.",
	run: func(ctx context.Context, s *Suite) error {
		state, err := os.MkdirTemp(s.dir, "state")
		if err != nil {
			return err
		}
		return during("calling Destroy", s.provider.Destroy(ctx, s.options, &pb.SandboxRef{Id: unique(), StateDir: []byte(state)}))
	},
}, {
	Name:   "list-destroyed",
	Demand: "List leaves out a sandbox that has been destroyed.",
	needs:  []need{needsList},
	run: withDestroyed(func(ctx context.Context, s *Suite, b *box) error {
		return eventually(ctx, func() error { return s.listed(ctx, s.provider, b, 0) })
	}),
}, {
	Name:   "attach-destroyed",
	Demand: "Attach to a sandbox that has ended fails as FAILURE_CLASS_GONE. It never makes another.",
	needs:  []need{needsAttach},
	run:    withDestroyed(func(_ context.Context, s *Suite, b *box) error { return s.cannotAttach(b) }),
}, {
	Name:   "plugin-ends",
	Demand: "When the plugin ends, every command that it started ends too. An isolated sandbox lasts a while longer with its files, so that a later host can attach and fetch the work.",
	run: withSandbox(func(ctx context.Context, s *Suite, b *box) error {
		if s.isolation() == sdk.Isolated && !s.traits().GetAttach() {
			return skip("without Attach nothing can be seen of an isolated sandbox whose plugin has ended")
		}
		h, err := beating(ctx, b)
		if err := errors.Join(err, s.restart()); err != nil {
			return err
		}
		h.watchFromHost(b)
		if s.isolation() == sdk.Isolated {
			again, err := s.attach(s.provider, b)
			if err != nil {
				return err
			}
			*b = *again
			h.watchFrom(b)
		}
		return h.stops(ctx, "the end of the plugin")
	}),
}, {
	Name:   "plugin-killed",
	Demand: "Commands that can write to the host end with the plugin, even if it is killed and cannot clean up.",
	needs:  []need{isolationIs(sdk.BindMount, sdk.Unconfined)},
	run: withSandbox(func(ctx context.Context, s *Suite, b *box) error {
		h, err := beating(ctx, b)
		if err != nil {
			return err
		}
		s.provider.Kill()
		h.watchFromHost(b)
		return h.stops(ctx, "the plugin was killed")
	}),
}, {
	Name:   "destroy-after-crash",
	Demand: "Destroy may come from a later process, and without a handle if the host never received one. So the provider names or labels each sandbox by its id.",
	run: withSandbox(func(ctx context.Context, s *Suite, b *box) error {
		ref, err := s.fromAfar(b)
		if err != nil {
			return err
		}
		ref.Handle = nil
		s.provider.Kill()
		if err := s.restart(); err != nil {
			return err
		}
		defer s.discard(b)
		if err := s.provider.Destroy(s.whole, s.options, ref); err != nil {
			return during("calling Destroy", err)
		}
		if s.traits().GetAttach() {
			return s.cannotAttach(b)
		}
		if s.traits().GetList() {
			return eventually(ctx, func() error { return s.listed(ctx, s.provider, b, 0) })
		}
		return nil
	}),
}}

func (s *Suite) cannotAttach(b *box) error {
	_, err := s.attach(s.provider, b)
	if err == nil {
		s.made = append(s.made, b)
	}
	return failsAs("Attach after Destroy", err, sdk.FailureGone)
}
