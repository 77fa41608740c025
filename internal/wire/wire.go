// Package wire holds what both ends of the plugin protocol must do alike: the
// handshake, the carrying of failures, and the two halves of a command.
package wire

import (
	"context"
	"sync"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
)

const (
	// Chunk is the most that one message carries of a stream of bytes.
	Chunk = 64 << 10
	// MaxMessage is the largest message that either end accepts.
	MaxMessage = 4 << 20
	// Window is how much a stream may have in flight. Fixing it keeps gRPC from
	// growing its buffers under a flood.
	Window = 1 << 20

	stdinWindow = 8
)

// Handshake is agreed before anything else. Its version is the protocol's
// major version.
var Handshake = goplugin.HandshakeConfig{
	ProtocolVersion:  1,
	MagicCookieKey:   "SANDCASTLE_PLUGIN",
	MagicCookieValue: "sandcastle.plugin",
}

// Plugins is the set that go-plugin wants from either end. The host, which
// serves nothing, passes nil.
func Plugins(register func(*grpc.Server)) goplugin.PluginSet {
	return goplugin.PluginSet{"sandcastle": &services{register: register}}
}

type services struct {
	goplugin.NetRPCUnsupportedPlugin
	register func(*grpc.Server)
}

func (s *services) GRPCServer(_ *goplugin.GRPCBroker, server *grpc.Server) error {
	s.register(server)
	return nil
}

//nolint:forbidigo // go-plugin fixes the signature.
func (*services) GRPCClient(_ context.Context, _ *goplugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}

// Bytes converts strings for a repeated bytes field.
func Bytes(texts []string) [][]byte {
	out := make([][]byte, len(texts))
	for i, text := range texts {
		out[i] = []byte(text)
	}
	return out
}

// Strings is the reverse of Bytes.
func Strings(fields [][]byte) []string {
	out := make([]string, len(fields))
	for i, field := range fields {
		out[i] = string(field)
	}
	return out
}

// Serialize makes a stream's Send safe for concurrent use.
func Serialize[M any](send func(M) error) func(M) error {
	var mu sync.Mutex
	return func(message M) error {
		mu.Lock()
		defer mu.Unlock()
		return send(message)
	}
}
