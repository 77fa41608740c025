package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// connected returns a tunnel to a server of the test's, and the server's end.
func (g *fixture) connected() (sdk.Conn, *net.TCPConn) {
	g.t.Helper()
	server, err := net.Listen("tcp", "127.0.0.1:0")
	must(g.t, err)
	defer server.Close()
	conn, err := g.Dial(g.t.Context(), server.Addr().(*net.TCPAddr).AddrPort().Port())
	must(g.t, err)
	theirs, err := server.Accept()
	must(g.t, err)
	g.t.Cleanup(func() { _ = errors.Join(conn.Close(), theirs.Close()) })
	return conn, theirs.(*net.TCPConn)
}

func TestAResetIsNotTakenForTheEnd(t *testing.T) {
	conn, theirs := start(t).connected()
	must(t, errors.Join(theirs.SetLinger(0), theirs.Close()))
	if _, err := io.ReadAll(conn); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("got %v", err)
	}
	if _, err := conn.Write([]byte("late")); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("got %v", err)
	}
}

func TestTunnelsEndWithTheGuest(t *testing.T) {
	g := start(t)
	conn, _ := g.connected()
	held, err := g.Listen(t.Context(), 0)
	must(t, err)
	must(t, g.process.Process.Kill())
	_, err = io.ReadAll(conn)
	wantClass(t, err, sdk.FailureGone)
	_, err = held.Accept()
	wantClass(t, err, sdk.FailureGone)
}

func TestAClosedListenerFreesItsPortAndItsAccept(t *testing.T) {
	g := start(t)
	held, err := g.Listen(t.Context(), 0)
	must(t, err)
	accepted := make(chan error)
	go func() {
		_, err := held.Accept()
		accepted <- err
	}()
	must(t, held.Close())
	if err := <-accepted; !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
	<-held.(listener).held.done
	again, err := g.Listen(t.Context(), held.Port())
	must(t, err)
	if _, err := g.Listen(t.Context(), again.Port()); !strings.Contains(fmt.Sprint(err), "address already in use") {
		t.Errorf("got %v", err)
	}
}

func TestAnAbandonedListenLeavesNoStream(t *testing.T) {
	g := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range 50 {
		if held, err := g.Listen(ctx, 0); err == nil {
			must(t, held.Close())
		}
	}
	g.mu.Lock()
	var open []*call
	for _, call := range g.calls {
		open = append(open, call)
	}
	g.mu.Unlock()
	for _, call := range open {
		<-call.done
		must(t, call.err)
	}
}

func TestAGuestWithoutTunnelsIsNotWaitedFor(t *testing.T) {
	g := start(t)
	g.hasTunnels = false
	_, err := g.Listen(t.Context(), 0)
	wantClass(t, err, sdk.FailureUnavailable)
}
