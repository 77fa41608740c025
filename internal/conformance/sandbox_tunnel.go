package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

var needsTunnels = declares("tunnels", (*pb.SandboxTraits).GetTunnels)

// tunnelCases mostly dial a port that the host holds, which needs no program in the sandbox.
var tunnelCases = []Case{{
	Name:   "tunnel-streams",
	Demand: "A tunnel carries bytes of any value and amount. Each way ends by itself, and what was sent before a close is delivered.",
	needs:  []need{needsTunnels},
	run: withPort(func(ctx context.Context, p *port) error {
		dialled, accepted, err := p.connect(ctx)
		if err != nil {
			return err
		}
		data := noise(streamSize)
		if err := transfer(dialled, accepted, data, dialled.(interface{ CloseWrite() error }).CloseWrite); err != nil {
			return during("sending, and then `end`", err)
		}
		return during("answering, and then closing", transfer(accepted, dialled, data, accepted.Close))
	}),
}, {
	Name:   "tunnels-apart",
	Demand: "A connection that nobody reads holds up no other, and no command.",
	needs:  []need{needsTunnels},
	run: withPort(func(ctx context.Context, p *port) error {
		flooding, _, err := p.connect(ctx)
		if err != nil {
			return err
		}
		go func() { _, _ = io.WriteString(flooding, noise(bulkSize)) }() // It ends with the case.
		dialled, accepted, err := p.connect(ctx)
		if err != nil {
			return err
		}
		if err := transfer(dialled, accepted, noise(streamSize), dialled.Close); err != nil {
			return err
		}
		return p.box.expect(ctx, program("echo", "free"), "free\n")
	}),
}, {
	Name:   "tunnel-ports",
	Demand: "Listen fails for a port that is taken, and frees its own when it is cancelled. Dialling a port where nothing listens is FAILURE_CLASS_UNAVAILABLE.",
	needs:  []need{needsTunnels},
	run: withPort(func(ctx context.Context, p *port) error {
		if again, err := p.box.Listen(ctx, p.number); err == nil {
			return errors.Join(errors.New("a port was opened twice"), again.Close())
		}
		_ = p.Close()
		return eventually(ctx, func() error {
			conn, err := p.box.Dial(ctx, p.number)
			if err == nil {
				return errors.Join(errors.New("the port is still open"), conn.Close())
			}
			if pluginhost.Class(err) != sdk.FailureUnavailable {
				return fmt.Errorf("dialling a closed port is %v: %w", pluginhost.Class(err), err)
			}
			return nil
		})
	}),
}, {
	Name:   "tunnel-without-network",
	Demand: "A port that Listen holds is on the sandbox's own loopback, even with NETWORK_MODE_NONE.",
	needs:  []need{needsTunnels, declaresMode(sdk.NetworkNone)},
	run: func(ctx context.Context, s *Suite) error {
		b, err := s.createIfEnforced(&pb.CreateRequest{NetworkMode: sdk.NetworkNone})
		if err != nil {
			return err
		}
		defer s.discard(b)
		p, err := b.hold(ctx)
		if err != nil {
			return err
		}
		defer p.Close()
		switch said, err := b.output(ctx, sh("command -v git || command -v nc || command -v bash || :")); {
		case err != nil:
			return err
		case strings.TrimSpace(said) == "":
			return skip("the sandbox has no git, nc or bash to connect with")
		}
		reached := make(chan bool, 1)
		go func() {
			conn, err := p.Accept()
			if reached <- err == nil; err == nil {
				_ = conn.Close()
			}
		}()
		if _, err := b.output(ctx, sh(dialLoopback, fmt.Sprint(p.number))); err != nil || <-reached {
			return err
		}
		return fmt.Errorf("no program in the sandbox reached the port: %w", context.Cause(ctx))
	},
}}

// port is held until its case ends.
type port struct {
	net.Listener
	box    *box
	number uint16
}

func (b *box) hold(ctx context.Context) (*port, error) {
	listener, err := b.Listen(ctx, 0)
	if err != nil {
		return nil, during("calling Listen", err)
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	return &port{Listener: listener, box: b, number: listener.Addr().(*net.TCPAddr).AddrPort().Port()}, nil
}

func withPort(run func(context.Context, *port) error) func(context.Context, *Suite) error {
	return inSandbox(func(ctx context.Context, b *box) error {
		p, err := b.hold(ctx)
		if err == nil {
			err = run(ctx, p)
		}
		if err != nil {
			return errors.Join(err, context.Cause(ctx))
		}
		return nil
	})
}

// connect returns both ends of a connection, which last until the case ends.
func (p *port) connect(ctx context.Context) (dialled, accepted net.Conn, err error) {
	if dialled, err = p.box.Dial(ctx, p.number); err != nil {
		return nil, nil, during("dialling", err)
	}
	context.AfterFunc(ctx, func() { _ = dialled.Close() })
	if accepted, err = p.Accept(); err != nil {
		return nil, nil, during("accepting", err)
	}
	context.AfterFunc(ctx, func() { _ = accepted.Close() })
	return dialled, accepted, nil
}

// transfer wants data, and then the end, to arrive.
func transfer(from, to net.Conn, data string, end func() error) error {
	var sending errgroup.Group
	sending.Go(func() error {
		_, err := io.WriteString(from, data)
		return errors.Join(err, end())
	})
	got, err := io.ReadAll(io.LimitReader(to, maxOutput))
	if err == nil {
		err = same("what arrived", string(got), data)
	}
	if err != nil {
		return err
	}
	return sending.Wait()
}
