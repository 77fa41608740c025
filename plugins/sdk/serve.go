package sdk

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/sandcastle-go/sandcastle/internal/heapfloor"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// closeLimit bounds how long a plugin outlives its host.
const closeLimit = 5 * time.Second

// Provider is a [SandboxProvider] or an [AgentProvider].
type Provider interface {
	bind() (*provider, error)
}

// Serve is the whole of a plugin's main function. It serves the providers until
// the host lets go or dies, closes the sandboxes that are left, and exits.
//
// Standard input and output belong to the protocol: a plugin must not use them
// or hand them to a child. The end of its standard error is shown if it crashes.
func Serve(served ...Provider) {
	heapfloor.Raise()
	all, err := bindAll(served)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	if os.Getenv(wire.Handshake.MagicCookieKey) == "" {
		fmt.Fprintln(os.Stderr, "This is a plugin, which sandcastle starts when it needs it. Try: sandcastle --help")
		os.Exit(1)
	}

	sandboxes := &sandboxServer{providers: all, sandboxes: map[string]*liveSandbox{}}
	end := make(chan os.Signal, 3)
	signal.Notify(end, syscall.SIGTERM, syscall.SIGHUP)
	// With the host gone, a write to stderr must not cut the clean-up short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		// The host never writes to this pipe, and the kernel closes it when the host dies.
		_, _ = io.Copy(io.Discard, os.Stdin)
		end <- syscall.SIGHUP
	}()
	go func() {
		goplugin.Serve(serveConfig(all, sandboxes))
		end <- syscall.SIGHUP
	}()

	<-end
	time.AfterFunc(closeLimit, func() { os.Exit(1) })
	sandboxes.closeAll()
	os.Exit(0)
}

func serveConfig(all providers, sandboxes *sandboxServer) *goplugin.ServeConfig {
	return &goplugin.ServeConfig{
		HandshakeConfig: wire.Handshake,
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Warn, Output: os.Stderr}),
		Plugins: wire.Plugins(func(server *grpc.Server) {
			pb.RegisterPluginServiceServer(server, &pluginServer{providers: all})
			pb.RegisterSandboxServiceServer(server, sandboxes)
			pb.RegisterAgentServiceServer(server, &agentServer{providers: all})
		}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options,
				grpc.MaxRecvMsgSize(wire.MaxMessage), grpc.ForceServerCodecV2(wire.Codec{}),
				grpc.ReadBufferSize(wire.Buffer), grpc.WriteBufferSize(wire.Buffer),
				grpc.StaticStreamWindowSize(wire.Window),
				grpc.StaticConnWindowSize(4*wire.Window),
			)...)
		},
	}
}
