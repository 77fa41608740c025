package provider

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"os"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var closed = sdk.CreateRequest{NetworkMode: sdk.NetworkNone}

func (w *world) applyShippedPolicy() {
	text, err := os.ReadFile("../../networkpolicy.yaml")
	must(w.t, err)
	w.Create(string(text))
}

func TestAClosedNetworkIsRefusedUnlessItIsEnforced(t *testing.T) {
	w := newWorld(t)
	_, err := w.try(closed)
	fails(t, err, sdk.FailureUnavailable, "networkpolicy.yaml", "--network-mode open")

	w.applyShippedPolicy()
	w.Create("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: anywhere}, spec: {podSelector: {}, egress: [{}]}}")
	_, err = w.try(closed)
	fails(t, err, sdk.FailureUnavailable, "/anywhere lets the pod out")
	if pods := w.Pods(); pods != "" {
		t.Errorf("pods were made: %s", pods)
	}

	w.Admin("delete", "networkpolicy", "anywhere")
	_, err = w.try(closed)
	fails(t, err, sdk.FailureUnavailable, "reached another in spite of")
}

type dropping struct{}

// dropsIfAsked stands in for a network plugin that enforces the policy.
func dropsIfAsked(c *guest.Client, ctx context.Context, address netip.AddrPort) (sdk.Conn, error) { //nolint:revive // The order is a method's.
	if ctx.Value(dropping{}) == nil {
		return c.DialTo(ctx, address)
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAClosedPodKeepsItsPortOverANewLink(t *testing.T) {
	w := newWorld(t)
	w.applyShippedPolicy()
	w.Options.CPUs, w.Options.Memory = 0.3, "256m"
	request := closed
	request.ID, request.Notify = "closed", func(string) {}
	made, err := create(context.WithValue(t.Context(), dropping{}, true), w.config, request)
	must(t, err)
	defer made.Close()
	w.Admin("wait", "--for=delete", "pod/sandcastle-closed.witness", "--timeout=2m")

	s := made.(*sandbox)
	held, err := s.Listen(t.Context(), 0)
	must(t, err)
	defer held.Close()
	go func() {
		for conn, err := held.Accept(); err == nil; conn, err = held.Accept() {
			_, _ = io.WriteString(conn, "from the host")
			_ = conn.Close()
		}
	}()
	fetch := fmt.Sprintf(`bash -c 'for n in $(seq 600); do cat </dev/tcp/127.0.0.1/%d && exit; sleep 0.1; done' 2>/dev/null`, held.Port())
	b := &box{Sandbox: s, t: t}
	b.expect(fetch, "from the host")
	must(t, s.current.Load().Close())
	b.expect(fetch, "from the host")
}
