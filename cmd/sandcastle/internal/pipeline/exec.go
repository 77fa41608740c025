package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/clocktime"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const maxExecOutput = 16 << 20

// PhaseExec is the phase that a [Watcher] is shown for a script's command in a sandbox.
const PhaseExec event.Phase = "exec"

type execResult struct {
	ExitCode int    `json:"exitCode"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	// These are set for a stream that has lost its beginning.
	StdoutCut bool `json:"stdoutCut"`
	StderrCut bool `json:"stderrCut"`
}

type execCall struct {
	argv  argv
	stdin string
	limit duration
}

func parseExec(args starlark.Tuple, keywords []starlark.Tuple) (c execCall, err error) {
	c.limit = duration(30 * time.Minute)
	err = starlark.UnpackArgs("exec", args, keywords, "command", &c.argv, "stdin??", &c.stdin, "timeout??", &c.limit)
	return c, err
}

func (k *kept) exec(_ *starlark.Thread, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error) {
	c, err := parseExec(args, keywords)
	if err != nil {
		return nil, err
	}
	limit := time.Duration(c.limit)
	ctx, cancel := context.WithTimeoutCause(k.in.ctx, limit, fmt.Errorf(`the command timed out after %v: if it needs longer, give exec a timeout="…"`, limit))
	defer cancel()
	stdout, stderr := tail.New(maxExecOutput), tail.New(maxExecOutput)
	var exit sdk.Exit
	k.in.waiting(func() {
		row := k.in.Watch(k.life.run.Label)
		defer row.Rest()
		row.Show(event.Event{Time: time.Now(), Kind: event.KindPhase, Phase: PhaseExec})
		exit, err = k.place.(*core.Sandbox).Exec(ctx, sdk.Command{Argv: c.argv, Stdin: strings.NewReader(c.stdin), Stdout: stdout, Stderr: stderr})
	})
	if err != nil {
		if cause := context.Cause(ctx); cause != nil {
			err = cause
		}
		return nil, err
	}
	result := execResult{ExitCode: exit.Code}
	result.Stdout, result.StdoutCut = stdout.Text()
	result.Stderr, result.StderrCut = stderr.Text()
	return valueOf(result), nil
}

// argv is a shell command, or a list of words that no shell reads.
type argv []string

func (a *argv) Unpack(value starlark.Value) error {
	if command, ok := starlark.AsString(value); ok {
		*a = argv{"sh", "-c", command}
		return nil
	}
	words, ok := value.(starlark.Iterable)
	if !ok {
		return fmt.Errorf("got %s, want a string or a list of strings", value.Type())
	}
	for word := range starlark.Elements(words) {
		text, ok := starlark.AsString(word)
		if !ok {
			return fmt.Errorf("got %s in the list, want strings", word.Type())
		}
		*a = append(*a, text)
	}
	if len(*a) == 0 {
		return errors.New("the list is empty")
	}
	return nil
}

type duration time.Duration

func (d *duration) Unpack(value starlark.Value) error {
	text, _ := starlark.AsString(value)
	parsed, _ := clocktime.ParseLength(text)
	if parsed == 0 {
		return fmt.Errorf(`got %s, want a time with its unit, such as "90s" or "2m"`, value)
	}
	*d = duration(parsed)
	return nil
}
