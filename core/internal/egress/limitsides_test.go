package egress

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitOnAllowedHosts(t *testing.T) {
	bothsides.Refused(t, maxEntries, func(n int) error {
		texts := make([]string, n)
		for i := range texts {
			texts[i] = fmt.Sprintf("h%d.test", i)
		}
		_, err := ParseList(texts)
		return err
	}, "10000", "*.suffix")
}

// callers has connections waiting, and then ends.
type callers struct {
	net.Listener
	waiting []net.Conn
}

func (c *callers) Accept() (conn net.Conn, err error) {
	if len(c.waiting) == 0 {
		return nil, net.ErrClosed
	}
	conn, c.waiting = c.waiting[0], c.waiting[1:]
	return conn, nil
}

func (*callers) Close() error { return nil }

func TestTheLimitOnOpenConnections(t *testing.T) {
	bothsides.Cut(t, maxConnections, func(n int) bool {
		conn, _ := net.Pipe()
		listener, accepted := bounded(&callers{waiting: slices.Repeat([]net.Conn{conn}, n)}), 0
		for _, err := listener.Accept(); err == nil; _, err = listener.Accept() {
			accepted++
		}
		return accepted < n
	})
}

func TestTheLimitOnAHeader(t *testing.T) {
	const start, end, slack = "GET / HTTP/1.1\r\nHost: a\r\nA: ", "\r\n\r\n", 4 << 10 // net/http adds the slack.
	for size, want := range map[int]string{maxHeaderBytes: "HTTP/1.1 404", maxHeaderBytes + slack + 1: "HTTP/1.1 431"} {
		synctest.Test(t, func(t *testing.T) {
			ours, theirs := net.Pipe()
			defer Serve(&callers{waiting: []net.Conn{theirs}}, http.NotFoundHandler())()
			go func() { _, _ = io.WriteString(ours, start+strings.Repeat("x", size-len(start+end))+end) }()
			if got, err := bufio.NewReader(ours).ReadString('\n'); !strings.HasPrefix(got, want) {
				t.Errorf("%d bytes: %q, %v", size, got, err)
			}
			ours.Close()
			time.Sleep(time.Second) // The server lingers after a refusal.
		})
	}
}
