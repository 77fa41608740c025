package sdk

import (
	"context"
	"io"
)

// Tunneler is a [Sandbox] that carries TCP connections between its loopback and the
// host, whatever its network mode. Closing the sandbox ends them all.
type Tunneler interface {
	// Listen opens a port of the sandbox's 127.0.0.1, or any free one for 0. The
	// Listener outlives ctx.
	Listen(ctx context.Context, port uint16) (Listener, error)
	// Dial connects to a port of the sandbox's loopback. If nothing listens there, the
	// error is a [FailureUnavailable]. The Conn outlives ctx.
	Dial(ctx context.Context, port uint16) (Conn, error)
}

// Listener is a port inside a sandbox.
type Listener interface {
	Port() uint16
	// Accept waits for a program in the sandbox to connect, or for Close.
	Accept() (Conn, error)
	Close() error
}

// Conn is a connection to a program in a sandbox; a *net.TCPConn is one. Close
// interrupts a Read or a Write, and what has been written is still delivered.
type Conn interface {
	io.ReadWriteCloser
	CloseWrite() error
}
