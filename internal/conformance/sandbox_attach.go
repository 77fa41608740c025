package conformance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

var needsAttach = declares("attach", (*pb.SandboxTraits).GetAttach)

// attachCases are about a sandbox that outlives its connections.
var attachCases = []Case{{
	Name:   "attach-later",
	Demand: "A detached sandbox outlives its plugin, even one that is killed. A later process attaches to it, and finds the same workspace and home, with their files.",
	needs:  []need{needsAttach},
	run: withDetached(func(ctx context.Context, s *Suite, b *box) error {
		name := unique()
		if err := b.expect(ctx, sh(`echo work >"$1"; echo home >"$HOME/$1"`, name), ""); err != nil {
			return err
		}
		s.provider.Kill()
		if err := s.restart(); err != nil {
			return err
		}
		again, err := s.attach(s.provider, b)
		if err != nil {
			return err
		}
		s.detached = again
		return errors.Join(
			same("the workspace", string(again.GetWorkspace()), string(b.GetWorkspace())),
			same("the home", string(again.GetHome()), string(b.GetHome())),
			again.expect(ctx, sh(`cat "$1" "$HOME/$1"`, name), "work\nhome\n"),
		)
	}),
}, {
	Name:   "attach-beside",
	Demand: "A second process may attach beside the first, with the handle that List gives if there is one. Both see the same files, and the first's commands go on when the second comes and goes.",
	needs:  []need{needsAttach},
	run: withDetached(func(ctx context.Context, s *Suite, b *box) error {
		name := unique()
		c, say := b.converse(ctx, sh(`echo first >"$1"; echo ready; read -r _; cat "$1"`, name))
		if err := c.says("ready"); err != nil {
			return err
		}
		second, err := s.attachAnother(ctx, b)
		if err != nil {
			return err
		}
		return steps(
			func() error { return second.expect(ctx, sh(`cat "$1"; echo second >"$1"`, name), "first\n") },
			func() error { return during("calling Detach", second.Detach(ctx)) },
			func() error { say("\n"); return c.prints("ready\nsecond\n") },
		)
	}),
}, {
	Name:   "detach",
	Demand: "Detach ends the connection and its commands. The sandbox and its files stay, and Attach connects again.",
	needs:  []need{needsAttach},
	run: withDetached(func(ctx context.Context, s *Suite, b *box) error {
		h, err := beating(ctx, b)
		if err != nil {
			return err
		}
		if err := b.Detach(ctx); err != nil {
			return during("calling Detach", err)
		}
		if b, err = s.attach(s.provider, b); err != nil {
			return err
		}
		h.watchFrom(b)
		return h.stops(ctx, "Detach")
	}),
}, {
	Name:   "extend",
	Demand: "Extend has a sandbox last at least so long from now, and says when it will end. List agrees, if it says.",
	needs:  []need{declares("lifetimes", (*pb.SandboxTraits).GetLifetimes)},
	run: func(ctx context.Context, s *Suite) error {
		if s.traits().GetAttach() {
			return withDetached(checkExtend)(ctx, s)
		}
		return withSandbox(checkExtend)(ctx, s)
	},
}}

// withDetached makes a case's body of one that works in the shared detached sandbox.
func withDetached(run func(context.Context, *Suite, *box) error) func(context.Context, *Suite) error {
	return func(ctx context.Context, s *Suite) (err error) {
		if s.detached == nil || s.detached.provider != s.provider {
			if s.detached, err = s.create(&pb.CreateRequest{Detached: true}); err != nil {
				return err
			}
		}
		if err = run(ctx, s, s.detached); err != nil {
			s.discard(s.detached)
			s.detached = nil
		}
		return err
	}
}

// attachAnother attaches from a new process, which knows of the sandbox only by List if it can.
func (s *Suite) attachAnother(ctx context.Context, b *box) (*box, error) {
	other, err := s.another()
	if err != nil {
		return nil, err
	}
	known := *b
	if s.traits().GetList() {
		found, err := s.listings(ctx, other, b)
		if err != nil {
			return nil, err
		}
		if len(found) > 0 {
			known.ref = proto.CloneOf(b.ref)
			known.ref.Handle = found[0].GetHandle()
		}
	}
	return s.attach(other, &known)
}

func checkExtend(ctx context.Context, s *Suite, b *box) error {
	// slack is for clocks that differ, and services that count in minutes.
	const lifetime, slack = 2 * detachedLifetime, 2 * time.Minute
	least := time.Now().Add(lifetime - slack)
	end, err := s.provider.Extend(ctx, s.options, b.ref, lifetime)
	if err != nil {
		return during("calling Extend", err)
	}
	if end.Before(least) {
		return fmt.Errorf("after Extend by %v it ends at %v, which is in %v", lifetime, end, time.Until(end).Round(time.Second))
	}
	if !s.traits().GetList() {
		return nil
	}
	return eventually(ctx, func() error {
		found, err := s.listings(ctx, s.provider, b)
		if len(found) > 0 && found[0].GetEndsAt() != nil && found[0].GetEndsAt().AsTime().Before(least) {
			return fmt.Errorf("by Extend it ends at %v, and by List at %v", end, found[0].GetEndsAt().AsTime())
		}
		return err
	})
}
