package pluginhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const (
	startLimit = 30 * time.Second
	stopLimit  = 6 * time.Second
)

// process is a running plugin. This file holds the remedies for go-plugin's
// defaults, which let a plugin outlive its host, read the host's terminal, see
// its whole environment, and hang it at exit.
type process struct {
	path   string
	client *goplugin.Client
	conn   *grpc.ClientConn
	info   *pb.DescribeResponse
	stderr *tail.Buffer

	cmd *exec.Cmd
	// lifeline is the plugin's standard input. The plugin ends when it closes,
	// which the kernel sees to however the host dies.
	lifeline        io.WriteCloser
	stdout          *greeting
	socketDir       string
	started, exited chan struct{}
}

func launch(ctx context.Context, path string, env []string) (*process, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("it hangs: it did not answer within %v", startLimit))
	defer cancel()
	p := &process{path: path, stderr: tail.New(4 << 10), started: make(chan struct{}), exited: make(chan struct{})}
	p.client = goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig:  wire.Handshake,
		Plugins:          wire.Plugins(nil),
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		SkipHostEnv:      true,
		StartTimeout:     2 * startLimit, // The context ends first.
		UnixSocketConfig: &goplugin.UnixSocketConfig{TempDir: files.SocketParent()},
		Logger:           hclog.NewNullLogger(),
		SyncStdout:       p.stderr,
		SyncStderr:       p.stderr,
		RunnerFunc: func(_ hclog.Logger, handshake *exec.Cmd, socketDir string) (runner.Runner, error) {
			p.socketDir = socketDir
			p.cmd = &exec.Cmd{
				Path: path, Args: []string{path}, Dir: "/", Stderr: p.stderr, WaitDelay: time.Second,
				Env: slices.Concat(env, handshake.Env),
				// Ctrl-C is for the host, which then stops things in order.
				SysProcAttr: &syscall.SysProcAttr{Setsid: true},
			}
			return processRunner{p}, nil
		},
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(wire.MaxMessage), grpc.ForceCodecV2(wire.Codec{})),
			grpc.WithReadBufferSize(wire.Buffer), grpc.WithWriteBufferSize(wire.Buffer),
			grpc.WithStaticStreamWindowSize(wire.Window),
			grpc.WithStaticConnWindowSize(4 * wire.Window),
			grpc.WithIdleTimeout(0), // There is no socket to come back to.
		},
	})
	err := p.connect(ctx)
	// With the socket gone nobody else can connect, and no crash leaves it behind.
	_ = os.RemoveAll(p.socketDir)
	if err != nil {
		late := context.Cause(ctx)
		p.stop()
		return nil, p.failed("could not be started", cmp.Or(late, p.whyNotStarted(err)))
	}
	return p, nil
}

func (p *process) connect(ctx context.Context) error {
	// go-plugin's start takes no context, but it does give up on a dead plugin.
	over := make(chan struct{})
	defer close(over)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-p.started:
			p.kill()
		case <-over:
		}
	})()
	protocol, err := p.client.Client()
	if err != nil {
		return err
	}
	client, ok := protocol.(*goplugin.GRPCClient)
	if !ok {
		return errors.New("it does not speak gRPC")
	}
	p.conn = client.Conn
	p.info, err = pb.NewPluginServiceClient(p.conn).Describe(ctx, &pb.DescribeRequest{})
	return err
}

// stop ends the process, and its process group if it will not go.
func (p *process) stop() {
	if p.cmd == nil || p.cmd.Process == nil {
		return
	}
	_ = p.lifeline.Close()
	select {
	case <-p.exited:
	case <-time.After(stopLimit):
		p.kill()
		<-p.exited
	}
	_ = p.stdout.Close() // A grandchild may hold the other end.
	p.client.Kill()
}

func (p *process) kill() {
	if !p.dead() {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
	}
}

func (p *process) dead() bool { return isClosed(p.exited) }

// failed names the plugin in an error, with the end of what it wrote.
func (p *process) failed(what string, cause error) error {
	err := fmt.Errorf("the plugin %s %s: %w", p.path, what, cause)
	if said := p.stderr.String(); said != "" {
		return fmt.Errorf("%w\n%s", err, said)
	}
	return err
}
