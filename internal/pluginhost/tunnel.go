package pluginhost

import (
	"context"
	"errors"
	"net"
	"net/netip"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// Listen opens a port of the sandbox's 127.0.0.1, or any free one for 0, which Addr
// tells as a *net.TCPAddr. The listener outlives ctx. Its connections are as Dial's.
func (b *Box) Listen(ctx context.Context, port uint16) (net.Listener, error) {
	held, release := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, release)()
	stream, err := b.provider.sandboxes().Listen(held, &pb.ListenRequest{SandboxId: b.id, Port: uint32(port)})
	var response *pb.ListenResponse
	if err == nil {
		response, err = stream.Recv()
	}
	if err != nil {
		release()
		return nil, b.provider.explain(ctx, err)
	}
	return &listener{box: b, port: uint16(response.GetPort()), held: held, release: release}, nil
}

// Dial connects to a port of the sandbox's loopback. The connection outlives ctx,
// and has CloseWrite.
func (b *Box) Dial(ctx context.Context, port uint16) (net.Conn, error) {
	return b.tunnel(ctx, port, &pb.TunnelOpen{SandboxId: b.id, Port: &pb.TunnelOpen_Dial{Dial: uint32(port)}})
}

func (b *Box) tunnel(ctx context.Context, port uint16, open *pb.TunnelOpen) (net.Conn, error) {
	link, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, abort)()
	stream, err := b.provider.sandboxes().Tunnel(link)
	if err == nil {
		_ = stream.Send(&pb.TunnelRequest{Request: &pb.TunnelRequest_Open{Open: open}}) // Recv has the reason.
		var response *pb.TunnelResponse
		if response, err = stream.Recv(); err == nil && response.GetOpened() == nil {
			err = b.provider.plugin.process.failed("failed", errors.New("it used a tunnel before it had opened it"))
		}
	}
	if err != nil {
		abort()
		return nil, b.provider.explain(ctx, err)
	}
	return newTunnelConn(stream, abort, loopback(port)), nil
}

func loopback(port uint16) net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port))
}

// listener asks for one connection at a time, so the rest wait inside the sandbox.
type listener struct {
	box     *Box
	port    uint16
	held    context.Context
	release context.CancelFunc
}

func (l *listener) Accept() (net.Conn, error) {
	conn, err := l.box.tunnel(l.held, l.port, &pb.TunnelOpen{SandboxId: l.box.id, Port: &pb.TunnelOpen_Accept{Accept: uint32(l.port)}})
	if err != nil && l.held.Err() != nil {
		return nil, net.ErrClosed
	}
	return conn, err
}

func (l *listener) Close() error {
	l.release()
	return nil
}

func (l *listener) Addr() net.Addr { return loopback(l.port) }
