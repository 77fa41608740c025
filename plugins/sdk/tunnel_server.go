package sdk

import (
	"context"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// heldPorts are the listeners of one sandbox.
type heldPorts struct {
	mu     sync.Mutex
	byPort map[uint16]*heldPort
}

type heldPort struct {
	Listener
	// fail ends the Listen call that holds it.
	fail context.CancelCauseFunc
}

func (h *heldPorts) hold(held *heldPort) (release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byPort == nil {
		h.byPort = map[uint16]*heldPort{}
	}
	h.byPort[held.Port()] = held
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.byPort, held.Port())
	}
}

func (h *heldPorts) accept(port uint16) (Conn, error) {
	h.mu.Lock()
	held := h.byPort[port]
	h.mu.Unlock()
	if held == nil {
		return nil, Failf(FailureGone, "port %d of the sandbox is not held", port)
	}
	return held.Accept()
}

func (h *heldPorts) failAll(cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, held := range h.byPort {
		held.fail(cause)
	}
}

func (s *sandboxServer) tunneler(id string, port uint32) (*liveSandbox, Tunneler, error) {
	if port > math.MaxUint16 {
		return nil, nil, Failf(FailureInvalid, "%d is no port: give one up to %d", port, math.MaxUint16)
	}
	live, err := s.find(id)
	if err != nil {
		return nil, nil, err
	}
	tunneler, ok := live.sandbox.(Tunneler)
	if !ok {
		return nil, nil, Failf(FailureInvalid, "this provider's sandboxes have no tunnels")
	}
	return live, tunneler, nil
}

func (s *sandboxServer) Listen(request *pb.ListenRequest, stream pb.SandboxService_ListenServer) error {
	live, tunneler, err := s.tunneler(request.GetSandboxId(), request.GetPort())
	if err != nil {
		return toHost(err)
	}
	ctx, fail := context.WithCancelCause(stream.Context())
	defer fail(nil)
	listener, err := tunneler.Listen(ctx, uint16(request.GetPort()))
	if err != nil {
		return toHost(err)
	}
	defer listener.Close()
	defer live.ports.hold(&heldPort{Listener: listener, fail: fail})()
	if err := stream.Send(&pb.ListenResponse{Port: uint32(listener.Port())}); err != nil {
		return err
	}
	<-ctx.Done()
	return toHost(context.Cause(ctx))
}

func (s *sandboxServer) Tunnel(stream pb.SandboxService_TunnelServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	conn, err := s.openTunnel(stream.Context(), first.GetOpen())
	if err != nil {
		return toHost(err)
	}
	hangUp := sync.OnceValue(conn.Close)
	defer hangUp() //nolint:errcheck // The host has let go, or has the cause.
	defer context.AfterFunc(stream.Context(), func() { _ = hangUp() })()
	if err := stream.Send(&pb.TunnelResponse{Response: &pb.TunnelResponse_Opened{Opened: &pb.TunnelOpened{}}}); err != nil {
		return err
	}

	inward := make(chan error, 1)
	go func() {
		err := carryIn(stream, conn)
		inward <- err
		if err == nil {
			_ = hangUp()
		}
	}()
	// After a write has failed, what the sandbox sent before it left is still read.
	if err := carryOut(stream, conn); err != nil && len(inward) == 0 {
		return toHost(err)
	}
	return toHost(<-inward)
}

func (s *sandboxServer) openTunnel(ctx context.Context, open *pb.TunnelOpen) (Conn, error) {
	port := max(open.GetDial(), open.GetAccept())
	live, tunneler, err := s.tunneler(open.GetSandboxId(), port)
	switch {
	case err != nil:
		return nil, err
	case port == 0:
		return nil, Failf(FailureInvalid, "a tunnel needs a port")
	case open.GetDial() != 0:
		return tunneler.Dial(ctx, uint16(port))
	}
	return live.ports.accept(uint16(port))
}

// carryIn returns nil when the host has closed the connection.
func carryIn(stream pb.SandboxService_TunnelServer, conn Conn) error {
	var request pb.TunnelRequest
	for receiver := wire.NewReceiver(&request); ; {
		err := stream.RecvMsg(receiver)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case request.GetEnd() != nil:
			err = conn.CloseWrite()
		case receiver.Data != nil:
			_, err = conn.Write(receiver.Data)
		default:
			_, err = conn.Write(request.GetData())
		}
		if err != nil {
			return err
		}
	}
}

func carryOut(stream pb.SandboxService_TunnelServer, conn Conn) error {
	buffer := make([]byte, wire.Chunk)
	for {
		n, err := conn.Read(buffer)
		if n > 0 {
			if err := stream.Send(&pb.TunnelResponse{Response: &pb.TunnelResponse_Data{Data: buffer[:n]}}); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return stream.Send(&pb.TunnelResponse{Response: &pb.TunnelResponse_End{End: &pb.TunnelEnd{}}})
		}
		if err != nil {
			return err
		}
	}
}
