package egress

import (
	"bufio"
	"context"
	"io"
	"net"
)

// spliceChunk is what one message of a tunnel holds.
const spliceChunk = 64 << 10

// splice carries bytes both ways until both have ended, or ctx has, and closes both.
func splice(ctx context.Context, a, b net.Conn) {
	closeBoth := func() {
		a.Close()
		b.Close()
	}
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	carry := func(to, from net.Conn) {
		// The wrappers keep a socket from copying in smaller pieces of its own.
		_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, spliceChunk))
		if err != nil || closeWrite(to) != nil {
			closeBoth()
		}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		carry(a, b)
	}()
	carry(b, a)
	<-done
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// begunConn is a connection of which some was read along with a header.
type begunConn struct {
	net.Conn
	unread []byte
}

func withUnread(conn net.Conn, reader *bufio.Reader) net.Conn {
	unread, _ := reader.Peek(reader.Buffered())
	return &begunConn{conn, unread}
}

func (c *begunConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *begunConn) CloseWrite() error { return closeWrite(c.Conn) }
