package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/child"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
)

// call is one invocation of git.
type call struct {
	args   []string
	env    []string
	stdin  io.Reader
	stdout io.Writer // instead of the result
	stderr io.Writer
	// then gets a line once git has succeeded, even if this process has died by then.
	then     *os.File
	thenLine string
}

// exitError is git exiting with a code other than 0.
type exitError struct {
	command string
	code    int
	stderr  string
}

func (e *exitError) Error() string {
	if e.stderr == "" {
		return fmt.Sprintf("git %s exited with %d", e.command, e.code)
	}
	return fmt.Sprintf("git %s: %s", e.command, e.stderr)
}

// Declined reports whether err is git's own answer, rather than a timeout or a
// failure to run it.
func Declined(err error) bool {
	_, ok := errors.AsType[*exitError](err)
	return ok
}

func exitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*exitError](err)
	return ok && exit.code == code
}

// run runs git on the repository and returns its output, less a final newline.
func (r *Repo) run(ctx context.Context, args ...string) (string, error) {
	return r.do(ctx, call{args: args})
}

// do runs git under the context's watchdog, for which any input or output is
// progress.
func (r *Repo) do(ctx context.Context, c call) (string, error) {
	ctx, watch := watchdog.Step(ctx)
	defer watch.Stop()

	args := c.args
	if r.GitDir != "" {
		args = slices.Concat([]string{"--git-dir", r.GitDir, "--work-tree", r.Dir}, args)
	}
	var stdout bytes.Buffer
	stderr := tail.New(4 << 10)
	cmd := exec.CommandContext(ctx, r.program, args...)
	if c.then != nil {
		cmd.Path, cmd.ExtraFiles = "/bin/sh", []*os.File{c.then}
		cmd.Args = slices.Concat([]string{"sh", "-c", `"$@" 3>&- && echo "$0" >&3`, c.thenLine}, cmd.Args)
	}
	if r.Bequest != nil {
		cmd.ExtraFiles = append(cmd.ExtraFiles, r.Bequest)
	}
	cmd.Dir, cmd.Env = r.Dir, slices.Concat(r.env, c.env)
	if file, ok := c.stdin.(*os.File); ok {
		cmd.Stdin = file
	} else if c.stdin != nil {
		cmd.Stdin = io.TeeReader(c.stdin, watch)
	}
	cmd.Stdout = io.MultiWriter(watch, orElse(c.stdout, &stdout))
	cmd.Stderr = io.MultiWriter(watch, stderr, orElse(c.stderr, io.Discard))
	// In a session of its own git can neither prompt nor be cut short by Ctrl-C.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// On SIGTERM it removes its lock files.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second

	err := child.Run(cmd)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err != nil && ctx.Err() != nil:
		err = context.Cause(ctx)
	case exited:
		err = &exitError{command: c.args[0], code: exit.ExitCode(), stderr: WithoutProgress(stderr.String())}
	case err != nil:
		err = fmt.Errorf("git %s: %w", c.args[0], err)
	}
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// onIndex runs a call that locks the index, waiting out an editor's `git
// status`, which holds that lock for a moment.
func (r *Repo) onIndex(ctx context.Context, c call) error {
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		_, err := r.do(ctx, c)
		if err == nil || pause > 2*time.Second || !strings.Contains(err.Error(), "index.lock") {
			return err
		}
		time.Sleep(pause)
	}
}

func orElse(w, fallback io.Writer) io.Writer {
	if w == nil {
		return fallback
	}
	return w
}

// WithoutProgress drops what a terminal would have overwritten.
func WithoutProgress(stderr string) string {
	var kept strings.Builder
	for line := range strings.Lines(stderr) {
		if line = line[strings.LastIndexByte(line, '\r')+1:]; !strings.HasSuffix(line, ", done.\n") {
			kept.WriteString(line)
		}
	}
	return strings.TrimSpace(kept.String())
}

// lines is a list as git reads it on standard input.
func lines(items ...string) io.Reader {
	return terminated(items, "\n")
}

func terminated(items []string, end string) io.Reader {
	if len(items) == 0 {
		return strings.NewReader("")
	}
	return strings.NewReader(strings.Join(items, end) + end)
}

// records splits the output of a command that was given -z.
func records(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
