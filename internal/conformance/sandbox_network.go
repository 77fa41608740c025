package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// dialLoopback connects to a port with whatever the sandbox has, and prints its routes.
const dialLoopback = `{
if command -v git; then git ls-remote "git://127.0.0.1:$1/"
elif command -v nc; then nc -w 5 127.0.0.1 "$1"
elif command -v bash; then bash -c ': </dev/tcp/127.0.0.1/$0' "$1"; fi; } >/dev/null 2>&1
grep -v -e '^Iface' -e '^lo[[:space:]]' -e ' lo$' -h /proc/net/route /proc/net/ipv6_route 2>/dev/null; true`

var networkCases = []Case{{
	Name:   "network-none",
	Demand: "A sandbox with NETWORK_MODE_NONE reaches only its own loopback.",
	needs:  []need{declaresMode(sdk.NetworkNone)},
	run: func(ctx context.Context, s *Suite) error {
		switch reach, err := s.reachWith(ctx, sdk.NetworkNone); {
		case err != nil:
			return err
		case reach.host:
			return errors.New("it reached a listener on the host's loopback")
		case reach.routes != "" && s.isolation() == sdk.Isolated:
			return skip("the sandbox has routes, and a firewall beyond it cannot be judged without dialling out")
		case reach.routes != "":
			return errors.New("it has the routes " + quote(reach.routes))
		}
		return nil
	},
}, {
	Name:   "network-open",
	Demand: "A sandbox with NETWORK_MODE_OPEN reaches whatever the host or the engine can.",
	needs:  []need{declaresMode(sdk.NetworkOpen)},
	run: func(ctx context.Context, s *Suite) error {
		if open, err := s.reachWith(ctx, sdk.NetworkOpen); err != nil || open != (reach{}) {
			return err
		}
		return inSandbox(func(ctx context.Context, b *box) error {
			usual, err := b.reach(ctx)
			if err == nil && usual == (reach{}) {
				return skip("no sandbox has a route, and whether the engine has one cannot be seen from here")
			}
			return cmp.Or(err, errors.New("it has no network, though a sandbox in the provider's default mode has"))
		})(ctx, s)
	},
}}

func declaresMode(mode sdk.NetworkMode) need {
	return declares(mode.String(), func(traits *pb.SandboxTraits) bool { return slices.Contains(traits.GetNetworkModes(), mode) })
}

// reach is what can be told of a sandbox's network without dialling an outside address.
type reach struct {
	// host is set if its loopback is the host's.
	host   bool
	routes string
}

func (s *Suite) reachWith(ctx context.Context, mode sdk.NetworkMode) (reach, error) {
	b, err := s.createIfEnforced(&pb.CreateRequest{NetworkMode: mode})
	if err != nil {
		return reach{}, err
	}
	defer s.discard(b)
	return b.reach(ctx)
}

func (b *box) reach(ctx context.Context) (reach, error) {
	listener, err := listenOnLoopback()
	if err != nil {
		return reach{}, err
	}
	defer listener.Close()
	var reached atomic.Bool
	go func() {
		if conn, err := listener.Accept(); err == nil {
			reached.Store(true)
			_ = conn.Close()
		}
	}()
	routes, err := b.output(ctx, sh(dialLoopback, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)))
	return reach{host: reached.Load(), routes: strings.TrimSpace(routes)}, err
}
