package server

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestBadRequestsAreExplained(t *testing.T) {
	s := start(t, Options{})
	for _, c := range []struct {
		pattern, body string
		status        int
		says          string
	}{
		{"POST /run", ``, 400, "there is no prompt"},
		{"POST /run", "\ufeff{\"prompt\": \" \"}\r\n", 400, "there is no prompt"},
		{"POST /run", `null`, 400, "one JSON object"},
		{"POST /run", `prompt=x`, 400, "one JSON object"},
		{"POST /run", "{\"prompt\": \"\xff\"}", 400, "UTF-8"},
		{"POST /run", `{"prompt": "x"`, 400, "not JSON"},
		{"POST /run", `{"prompt": "x"}}`, 400, "nothing after it"},
		{"POST /run", `{"prompt": 1}`, 400, "prompt cannot be this number"},
		{"POST /run", `{"prompt": "x", "env": {}}`, 400, `no field \"env\"`},
		{"POST /run", `{"prompt": "x", "profile": "other"}`, 422, "unknown profile"},
		{"GET /run", ``, 405, "takes only POST"},
		{"GET /v2/runs", ``, 404, "openapi.yaml"},
		{"GET /v1/runs", ``, 409, "no repository"},
	} {
		if got := s.ask(c.pattern, c.body, nil); got.status != c.status || !strings.Contains(got.body, c.says) {
			t.Errorf("%s %q: %d %s, want %d %q", c.pattern, c.body, got.status, got.body, c.status, c.says)
		}
	}
}

func TestABodyIsBoundedWhetherOrNotItsLengthIsKnown(t *testing.T) {
	for _, length := range []int64{maxBodyBytes + 1, -1} {
		body := http.MaxBytesReader(nil, io.NopCloser(strings.NewReader(strings.Repeat(" ", maxBodyBytes+1))), maxBodyBytes)
		if _, err := readJSON[struct{}](&http.Request{ContentLength: length, Body: body}); statusOf(err) != http.StatusRequestEntityTooLarge {
			t.Errorf("with the length %d: %v", length, err)
		}
	}
}

func TestOneRequestTooManyIsRefusedButNotHealth(t *testing.T) {
	s := start(t, Options{})
	for range maxRequests {
		s.requests <- struct{}{}
	}
	if got := s.ask("GET /v1/server", "", nil); got.status != 429 || got.header.Get("Retry-After") == "" {
		t.Error(got)
	}
	if got := s.ask("GET /health", "", nil); got.status != 200 {
		t.Error(got)
	}
}

func TestAConnectionTooManyWaitsForRoom(t *testing.T) {
	s := start(t, Options{})
	ask := func() net.Conn {
		conn, err := net.Dial("tcp", s.address)
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = io.WriteString(conn, "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
		must(t, err)
		return conn
	}
	answered := func(conn net.Conn, within time.Duration) error {
		must(t, conn.SetReadDeadline(time.Now().Add(within)))
		_, err := conn.Read(make([]byte, 1))
		return err
	}
	var last net.Conn
	for range maxConnections {
		last = ask()
		must(t, answered(last, time.Minute))
	}
	extra := ask()
	if answered(extra, 200*time.Millisecond) == nil {
		t.Fatal("one connection too many was answered")
	}
	must(t, last.Close())
	must(t, answered(extra, time.Minute))
}

func TestTheQueueTakesTurnsAndDrains(t *testing.T) {
	q := newQueue(1, 1)
	type turn struct {
		leave func()
		err   error
	}
	wait := func(ctx context.Context) chan turn {
		entered := make(chan turn, 1)
		go func() { leave, err := q.enter(ctx); entered <- turn{leave, err} }()
		for len(q.places) < 2 {
			runtime.Gosched()
		}
		return entered
	}
	leave, err := q.enter(t.Context())
	must(t, err)

	impatient, giveUp := context.WithCancel(t.Context())
	gone := wait(impatient)
	if _, err := q.enter(t.Context()); statusOf(err) != http.StatusTooManyRequests {
		t.Errorf("beyond the queue: %v", err)
	}
	if giveUp(); !errors.Is((<-gone).err, context.Canceled) {
		t.Error("a client that has gone had a turn")
	}

	waiting := wait(t.Context())
	leave()
	second := <-waiting
	must(t, second.err)

	waiting = wait(t.Context())
	context.AfterFunc(q.work, second.leave)
	q.drain(time.Millisecond)
	if err := (<-waiting).err; !errors.Is(err, errEnding) || q.work.Err() == nil {
		t.Errorf("after the drain the waiting job has %v, and the running one %v", err, q.work.Err())
	}
}
