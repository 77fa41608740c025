package conformance

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// connection is to a sandbox of the service.
type connection struct {
	fault
	record
	native   *pluginhost.Provider
	inner    *pluginhost.Box
	innerRef *pb.SandboxRef
	token    string
	forget   func()
	turn     sync.Mutex
}

func (c *connection) Info() sdk.SandboxInfo {
	workspace := string(c.inner.GetWorkspace())
	return sdk.SandboxInfo{
		Handle: []byte(c.pick("key-in-handle", c.token, "1")), Workspace: workspace,
		Home: c.pick("home-in-workspace", workspace+"/home", keptHome),
	}
}

func (c *connection) Close() error {
	if c.is("ends-with-connection") {
		c.forget()
	}
	defer c.native.Close()
	if c.Limits == (sdk.Limits{}) {
		return nil
	}
	return c.native.Destroy(context.Background(), nil, c.innerRef) // It may have cgroups.
}

func (c *connection) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	switch c.fault {
	case "escapes":
		return c.escape(ctx, cmd)
	case "one-at-a-time":
		c.turn.Lock()
		defer c.turn.Unlock()
	}
	cmd.Env = append([]string{"HOME=" + c.pick("other-home", "/", keptHome)}, cmd.Env...)
	c.spoilStart(&cmd)
	c.spoilStreams(ctx, &cmd)
	exit, err := c.inner.Exec(ctx, &pb.ExecStart{
		Argv: wire.Bytes(cmd.Argv), Env: wire.Bytes(cmd.Env), Dir: []byte(cmd.Dir), KeepChildren: cmd.KeepChildren, Terminal: cmd.Terminal,
	}, wire.Stdio{Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr, Signals: cmd.Signals, Resizes: cmd.Resizes})
	switch code := int(exit.GetCode()); {
	case c.is("exit-is-failure") && code != 0:
		return sdk.Exit{}, errors.New("it failed")
	case c.is("126-is-127") && code == 126:
		return sdk.Exit{Code: 127}, nil
	case c.is("signal-is-minus-one") && code > 128:
		return sdk.Exit{Code: -1}, nil
	case c.is("failure-is-success") && err != nil:
		return sdk.Exit{}, nil
	default:
		return sdk.Exit{Code: code}, err
	}
}

func (c *connection) spoilStart(cmd *sdk.Command) {
	switch c.fault {
	case "arguments-as-text":
		for i, argument := range cmd.Argv {
			cmd.Argv[i] = strings.ToValidUTF8(argument, "?")
		}
	case "arguments-cut":
		for i, argument := range cmd.Argv {
			cmd.Argv[i] = argument[:min(len(argument), 64<<10)]
		}
	case "first-variable-wins":
		slices.Reverse(cmd.Env)
	case "key-in-sandbox":
		cmd.Env = append(cmd.Env, "TOKEN="+c.token)
	case "no-tools":
		cmd.Argv = append([]string{"sh", "-c", `PATH=/nowhere exec /bin/"$@"`, "sh"}, cmd.Argv...)
	case "dir-ignored":
		cmd.Dir = ""
	case "children-always-kept":
		cmd.KeepChildren = true
	case "children-never-kept":
		cmd.KeepChildren = false
	case "terminal-ignored":
		cmd.Terminal = nil
	}
}

func (c *connection) spoilStreams(ctx context.Context, cmd *sdk.Command) {
	switch c.fault {
	case "streams-merged":
		cmd.Stderr = cmd.Stdout
	case "output-as-text":
		cmd.Stdout = filtered{cmd.Stdout, func(p []byte) []byte { return bytes.ToValidUTF8(p, []byte("?")) }}
	case "output-cut":
		left := 1 << 20
		cmd.Stdout = filtered{cmd.Stdout, func(p []byte) []byte { p = p[:min(len(p), left)]; left -= len(p); return p }}
	case "input-cut":
		cmd.Stdin = io.LimitReader(cmd.Stdin, 10<<20)
	case "input-never-ends":
		open, end := io.Pipe()
		context.AfterFunc(ctx, func() { _ = end.Close() })
		cmd.Stdin = io.MultiReader(cmd.Stdin, open)
	case "input-taken-first":
		all, _ := io.ReadAll(cmd.Stdin)
		cmd.Stdin = bytes.NewReader(all)
	case "signals-ignored":
		cmd.Signals = nil
	case "resizes-ignored":
		cmd.Resizes = nil
	}
}

// escape runs one of the suite's commands on the host, and never stops it.
func (c *connection) escape(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	process := exec.Command(cmd.Argv[0], cmd.Argv[1:]...)
	process.Dir, process.Stdout, process.WaitDelay = c.Workspace, cmd.Stdout, time.Second
	process.Stdin = cmd.Stdin
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := process.Start(); err != nil {
		return sdk.Exit{}, err
	}
	exited := make(chan struct{})
	go func() { _ = process.Wait(); close(exited) }()
	for c.native.Alive() && ctx.Err() == nil {
		select {
		case <-exited:
			return sdk.Exit{Code: process.ProcessState.ExitCode()}, nil
		case <-time.After(pollInterval):
		}
	}
	return sdk.Exit{}, errors.New("nobody waits for it any more")
}
