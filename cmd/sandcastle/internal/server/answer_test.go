package server

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

// oneClient is a listener with a single connection, in memory, so that the clock can be the test's.
type oneClient struct {
	net.Listener
	conns chan net.Conn
}

func (l oneClient) Close() error { return nil }

func (l oneClient) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func TestASlowClientIsServedAndAStalledOneCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, far := net.Pipe()
		defer client.Close()
		listener, failed := oneClient{conns: make(chan net.Conn, 1)}, make(chan error, 1)
		listener.conns <- far
		close(listener.conns)
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, err := impatient{w}.Write(make([]byte, 4<<20))
			failed <- err
		}))
		_, err := io.WriteString(client, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
		must(t, err)
		response, err := http.ReadResponse(bufio.NewReader(client), nil)
		must(t, err)
		defer response.Body.Close()
		for range 10 {
			time.Sleep(stallTimeout / 2)
			_, err := io.CopyN(io.Discard, response.Body, 128<<10)
			must(t, err)
		}
		stalled := time.Now()
		if err := <-failed; !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(stalled) != stallTimeout {
			t.Errorf("after %v: %v", time.Since(stalled), err)
		}
	})
}
