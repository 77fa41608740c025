package bridgehost

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	"github.com/sandcastle-go/sandcastle/internal/bridge"
)

func TestTheLimitOnRequestsInProgress(t *testing.T) {
	h, _ := emptyHost(t)
	bothsides.Refused(t, maxPending, func(n int) error {
		client := &recorder{}
		c := newConnection(h, client, Address{})
		defer c.working.Wait()
		defer c.end(errLeft)
		// With all turns taken, each of these waits.
		if err := c.files.Acquire(t.Context(), filesAtOnce); err != nil {
			t.Fatal(err)
		}
		for range n {
			c.dispatch([]byte(`{"id": 1, "method": "fs.list"}`))
		}
		if len(client.messages) > 0 {
			return errors.New(client.messages[0])
		}
		return nil
	}, "1024 requests", "wait for their answers")
}

func TestTheLimitOnACommand(t *testing.T) {
	const around = len("sh-c") + 4*8 // Each of the five strings but the last takes a pointer.
	bothsides.Refused(t, maxCommandBytes, func(n int) error {
		_, err := commandOf(bridge.NewRun{Command: strings.Repeat("x", n-around)})
		return err
	}, "2 MiB", "in a file")
}

func TestTheLimitsOnAnIDAndAWrite(t *testing.T) {
	h, _ := emptyHost(t)
	write := func(id, size int) error {
		got := handle(t, h, fmt.Appendf(nil, `{"id": %s, "method": "stream.write", "params": {"streamId": "s", "data": %q}}`, strings.Repeat("1", id), strings.Repeat("x", size)))
		if len(got.input) != size {
			return errors.New(got.answers[0])
		}
		return nil
	}
	bothsides.Refused(t, maxIDBytes, func(n int) error { return write(n, 1) }, "at most 256 bytes")
	bothsides.Refused(t, bridge.WriteWindow, func(n int) error { return write(1, n) }, "1 MiB", "write less at once")
}

func TestAConnectionPastAPortsLimitWaitsItsTurn(t *testing.T) {
	h, _ := emptyHost(t)
	e, err := h.expose(Address{Name: "127.0.0.1", IP: net.IPv4(127, 0, 0, 1)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer e.server.Close()
	answered := func(conn net.Conn, within time.Duration) bool {
		_ = conn.SetReadDeadline(time.Now().Add(within))
		_, err := conn.Read(make([]byte, 1))
		return err == nil
	}
	var conns []net.Conn
	for i := range maxPortConnections + 1 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(e.origin, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
		if conns = append(conns, conn); i < maxPortConnections && !answered(conn, time.Minute) {
			t.Fatalf("connection %d got no answer", i+1)
		}
	}
	if answered(conns[maxPortConnections], 100*time.Millisecond) {
		t.Error("the connection past the limit was served at once")
	}
	_ = conns[0].Close()
	if !answered(conns[maxPortConnections], time.Minute) {
		t.Error("the connection past the limit never got its turn")
	}
}
