// Package cli runs Apple's `container` program and reads its answers.
package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	maxComplaint = 4 << 10
	// answerLimit is for a question to the service, and exitLimit for a process that
	// has been told to end.
	answerLimit = time.Minute
	exitLimit   = 3 * time.Second

	releases = "https://github.com/apple/container/releases"
)

// HostEnv names the host variables that Find reads.
var HostEnv = []string{"PATH", "HOME", "XDG_CONFIG_HOME", "CONTAINER_APP_ROOT", "CONTAINER_INSTALL_ROOT"}

var (
	versionLine = regexp.MustCompile(`^container CLI version ((\d{1,9})\.(\d{1,9})\.(\d{1,9}))`)
	// oldest is the first release that has --read-only-path.
	oldest = []int{1, 2, 1}
)

// Program is the installed `container`.
type Program struct {
	Path, Version string
	env           []string
}

// Find seeks the program where no agent could have written it. It asks nothing of
// the service.
func Find(ctx context.Context, hostEnv map[string]string, repository string) (*Program, error) {
	dirs := files.Trustworthy(filepath.SplitList(hostEnv["PATH"]), repository)
	at := slices.IndexFunc(dirs, func(dir string) bool { return files.IsProgram(filepath.Join(dir, "container")) })
	if at < 0 {
		return nil, absent("there is no `container` on PATH outside the repository")
	}
	p := &Program{Path: filepath.Join(dirs[at], "container"), env: os.Environ()}
	for name, value := range hostEnv {
		p.env = append(p.env, name+"="+value)
	}
	p.env = append(p.env, "PATH="+strings.Join(dirs, string(filepath.ListSeparator)))

	said, err := p.ask(ctx, "--version")
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	parts := versionLine.FindStringSubmatch(string(said))
	if err != nil || parts == nil {
		return nil, absent(p.Path + " does not answer --version as Apple's `container` does")
	}
	p.Version = parts[1]
	var version []int
	for _, part := range parts[2:] {
		number, _ := strconv.Atoi(part) // The pattern has judged it.
		version = append(version, number)
	}
	if slices.Compare(version, oldest) < 0 {
		return nil, sdk.Failf(sdk.FailureUnavailable,
			"Apple's `container` %s cannot keep a sandbox from getting under its mounts; install %d.%d.%d or later from %s",
			p.Version, oldest[0], oldest[1], oldest[2], releases)
	}
	return p, nil
}

func absent(why string) error {
	if runtime.GOOS != "darwin" {
		return sdk.Failf(sdk.FailureUnavailable, "the apple sandbox needs macOS 26 on Apple silicon, and this is %s; use native, docker or podman", runtime.GOOS)
	}
	return sdk.Failf(sdk.FailureUnavailable, "%s; on macOS 26 with Apple silicon, install it from %s and run `container system start`", why, releases)
}

// Ping fails unless the service is running.
func (p *Program) Ping(ctx context.Context) error {
	if _, err := p.ask(ctx, "system", "status"); err != nil && ctx.Err() == nil {
		return errDown
	}
	return context.Cause(ctx)
}

var errDown = sdk.Failf(sdk.FailureUnavailable, "Apple's container service is not running; start it with `container system start`")

// Run runs a command to its end, and passes on all that it prints.
func (p *Program) Run(ctx context.Context, output io.Writer, args ...string) error {
	complaint := tail.New(maxComplaint)
	cmd := p.command(ctx, args)
	cmd.Stdout = io.MultiWriter(complaint, output)
	cmd.Stderr = cmd.Stdout
	return failure(ctx, args, cmd.Run(), complaint)
}

func (p *Program) ask(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerLimit, fmt.Errorf(
		"`container %s` gave no answer in %v; run `container system stop`, then `container system start`", args[0], answerLimit))
	defer cancel()
	var answer bytes.Buffer
	complaint := tail.New(maxComplaint)
	cmd := p.command(ctx, args)
	cmd.Stdout, cmd.Stderr = &answer, complaint
	err := cmd.Run()
	return answer.Bytes(), failure(ctx, args, err, complaint)
}

func (p *Program) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.Path, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", p.env, exitLimit
	// Killed outright, it would leave to the service what it had begun.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// failure goes by words, since every failure has the same exit code.
func failure(ctx context.Context, args []string, err error, complaint *tail.Buffer) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case strings.Contains(complaint.String(), "Ensure container system service has been started"):
		return errDown
	}
	return fmt.Errorf("`container %s` failed (%w): %s", args[0], err, complaint)
}
