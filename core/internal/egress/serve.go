package egress

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	maxHeaderBytes = 1 << 20
	// maxConnections is how many may be open at once on one port of a sandbox.
	maxConnections = 1024
)

// Quiet takes what net/http would print over the user's terminal.
var Quiet = log.New(io.Discard, "", 0)

// Serve answers a sandbox's requests until stop, which ends those that are under way.
func Serve(listener net.Listener, handler http.Handler) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: handler, ErrorLog: Quiet, BaseContext: func(net.Listener) context.Context { return ctx },
		MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: time.Minute, DisableGeneralOptionsHandler: true,
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(bounded(listener)) }) // If the sandbox has gone, its commands say so.
	return func() {
		cancel()
		server.Close()
		serving.Wait()
	}
}

// Forward joins each connection to a target, whatever its protocol, until stop.
func (g *Gateway) Forward(listener net.Listener, target Target) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	listener = bounded(listener)
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			inner, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				if outer, err := g.connect(ctx, target); err == nil {
					splice(ctx, inner, outer)
				}
				inner.Close()
			}()
		}
	})
	return func() {
		cancel()
		listener.Close()
		serving.Wait()
	}
}

// boundedListener closes at once each connection beyond its limit.
type boundedListener struct {
	net.Listener
	open chan struct{}
}

func bounded(listener net.Listener) net.Listener {
	return boundedListener{listener, make(chan struct{}, maxConnections)}
}

func (l boundedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		select {
		case l.open <- struct{}{}:
			return &countedConn{conn, sync.OnceFunc(func() { <-l.open })}, nil
		default:
			conn.Close()
		}
	}
}

type countedConn struct {
	net.Conn
	release func()
}

func (c *countedConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c *countedConn) CloseWrite() error { return closeWrite(c.Conn) }
