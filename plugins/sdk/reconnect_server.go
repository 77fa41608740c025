package sdk

import (
	"context"
	"math"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// bindReconnecting binds the calls for a sandbox that outlives its connection.
func (p SandboxProvider[O]) bindReconnecting(bound *provider) {
	bound.attach = erase(p.Attach != nil, p.Attach)
	bound.extend = erase(p.Extend != nil, func(ctx context.Context, config Config[O], r *pb.ExtendRequest) (time.Time, error) {
		return p.Extend(ctx, config, refFromWire(r.GetSandbox()), r.GetLifetime().AsDuration())
	})
	bound.list = erase(p.List != nil, func(ctx context.Context, config Config[O], _ struct{}) ([]Listing, error) { return p.List(ctx, config) })
	bound.exposePort = erase(p.ExposePort != nil, func(ctx context.Context, config Config[O], r *pb.ExposePortRequest) (Endpoint, error) {
		if r.GetPort() < 1 || r.GetPort() > math.MaxUint16 {
			return Endpoint{}, Failf(FailureInvalid, "%d is no port: give one from 1 to %d", r.GetPort(), math.MaxUint16)
		}
		return p.ExposePort(ctx, config, refFromWire(r.GetSandbox()), uint16(r.GetPort()))
	})
}

func (s *sandboxServer) Attach(request *pb.AttachRequest, stream pb.SandboxService_AttachServer) error {
	send := wire.Serialize(stream.Send)
	attach := AttachRequest{SandboxRef: refFromWire(request.GetSandbox()), Notify: func(text string) {
		_ = send(&pb.AttachResponse{Response: &pb.AttachResponse_Notice{Notice: clip(text)}})
	}}
	created, err := s.connect(attach.ID, func() (Sandbox, error) {
		return call(stream.Context(), s.providers, request.GetConfig(), attach, func(p *provider) erased[AttachRequest, Sandbox] { return p.attach })
	})
	if err != nil {
		return err
	}
	return send(&pb.AttachResponse{Response: &pb.AttachResponse_Created{Created: created}})
}

func (s *sandboxServer) Detach(_ context.Context, request *pb.DetachRequest) (*pb.DetachResponse, error) {
	return &pb.DetachResponse{}, toHost(s.disconnect(request.GetId()))
}

func (s *sandboxServer) Extend(ctx context.Context, request *pb.ExtendRequest) (*pb.ExtendResponse, error) {
	end, err := call(ctx, s.providers, request.GetConfig(), request, func(p *provider) erased[*pb.ExtendRequest, time.Time] { return p.extend })
	return &pb.ExtendResponse{EndsAt: timestamp(end)}, err
}

func (s *sandboxServer) List(request *pb.ListRequest, stream pb.SandboxService_ListServer) error {
	all, err := call(stream.Context(), s.providers, request.GetConfig(), struct{}{}, func(p *provider) erased[struct{}, []Listing] { return p.list })
	for i := 0; err == nil && i < len(all); i++ {
		l := all[i]
		err = stream.Send(&pb.ListResponse{Id: clip(l.ID), Handle: l.Handle, State: clip(l.State), CreatedAt: timestamp(l.CreatedAt), EndsAt: timestamp(l.EndsAt)})
	}
	return err
}

func (s *sandboxServer) ExposePort(ctx context.Context, request *pb.ExposePortRequest) (*pb.ExposePortResponse, error) {
	endpoint, err := call(ctx, s.providers, request.GetConfig(), request, func(p *provider) erased[*pb.ExposePortRequest, Endpoint] { return p.exposePort })
	return &pb.ExposePortResponse{Url: endpoint.URL, Headers: endpoint.Headers}, err
}

// timestamp is nil for the zero time.
func timestamp(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}
