// Package server is `sandcastle serve`: HTTP in, a call to core, JSON out.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/bridgehost"
	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/clientrules"
	"github.com/sandcastle-go/sandcastle/core"
)

const (
	// There is room for more connections than requests, so that one too many can be told so.
	maxRequests    = 1000
	maxConnections = 2000
	maxHeaderBytes = 64 << 10
	// lastWords is how long answers may still take once all work has ended.
	lastWords = 5 * time.Second
)

// Options describe a server.
type Options struct {
	// Dir is where it works, and Config is what that had when it started.
	Dir    string
	Config *core.Config
	// Records is nil outside a repository.
	Records *core.Records
	Trust   clientrules.Trust
	// RetryOptions are those with which `sandcastle retry` would work on a task.
	RetryOptions func(ctx context.Context, task string) (core.WorkOptions, error)

	Token string
	// Hosts and Origins are accepted besides the server's own.
	Hosts, Origins []string
	// Certificate, unless nil, turns TLS on.
	Certificate *tls.Certificate

	// Jobs is how much work goes on at once, and MaxQueued how much more may wait.
	Jobs, MaxQueued int
	// DrainTimeout is how long work may go on once the server is to end.
	DrainTimeout time.Duration
	// Notify gets what the person who runs the server should know, on any goroutine.
	Notify func(text string)
}

// Server answers the routes of its table.
type Server struct {
	Options
	guard   *guard
	queue   *queue
	keys    *keys
	lookout lookout
	// bridge is set by Serve.
	bridge *bridgehost.Host
	// requests has an element for each that is being answered.
	requests chan struct{}
	// streams ends when the answers that have no end of their own are to.
	streams    context.Context
	endStreams context.CancelFunc
	streaming  sync.RWMutex
}

// New checks the options.
func New(o Options) (*Server, error) {
	guard, err := newGuard(o)
	if err != nil {
		return nil, err
	}
	s := &Server{Options: o, guard: guard, queue: newQueue(o.Jobs, o.MaxQueued), requests: make(chan struct{}, maxRequests)}
	s.keys = &keys{project: o.Config.Folder(), notify: o.Notify, busy: map[string]chan struct{}{}}
	s.streams, s.endStreams = context.WithCancel(context.Background())
	return s, nil
}

// Serve answers until ctx ends, and then drains: it takes nothing new, lets the work that it
// has end or stops that, and lets those who follow it hear the end.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	s.bridge = s.newBridge()
	defer s.bridge.Close()
	web := &http.Server{
		Handler: s.handler(), DisableGeneralOptionsHandler: true, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: time.Minute,
		ErrorLog: log.New(io.Discard, "", 0), // Anybody who can connect could fill it.
	}
	listener = netutil.LimitListener(listener, maxConnections)
	failed := make(chan error, 1)
	go func() {
		if s.Certificate == nil {
			failed <- web.Serve(listener)
			return
		}
		web.TLSConfig = &tls.Config{Certificates: []tls.Certificate{*s.Certificate}}
		failed <- web.ServeTLS(listener, "", "")
	}()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	var jobs sync.WaitGroup
	jobs.Go(func() { s.queue.drain(s.DrainTimeout) })
	s.bridge.Drain(s.DrainTimeout) // With the port open, since a client may connect again to end its job.
	answered := make(chan error, 1)
	go func() { answered <- web.Shutdown(context.WithoutCancel(ctx)) }()
	jobs.Wait()
	s.endStreams()
	defer time.AfterFunc(lastWords, func() { _ = web.Close() }).Stop()
	err = errors.Join(err, <-answered)
	s.streaming.Lock() // Shutdown does not wait for a WebSocket.
	defer s.streaming.Unlock()
	return err
}
