package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/tail"
)

const (
	exitNotFound = 127
	// saidLimit leaves room in a failure's message for the words around the quote.
	saidLimit = 3 << 10
)

// CLI is an agent that is a program in the sandbox, and reads its prompt from
// standard input. Only Argv is required.
type CLI struct {
	// Argv and Env are as in a [Command].
	Argv, Env []string
	// Install is the command that installs the program, for a user who lacks it.
	Install string

	// Parse is given each line of standard output that is not blank, without its
	// line end, and emits what the line means. It must not keep the slice. If it
	// returns an error, the program is stopped and the iteration fails with that.
	// A line above 4 MiB is skipped, with a [Notice].
	//
	// If Parse is nil, all of standard output is the agent's words.
	Parse func(line []byte) error
	// Judge is called when the program has exited by itself, with the end of what
	// it said: on standard error, or else on standard output. It returns the
	// failure that it can name, or nil to leave the verdict to the exit code.
	Judge func(exit Exit, said string) error
}

// Run is the body of an [AgentProvider]'s Run. It runs the program in the
// workspace, and passes the first 1 MiB and the end of its standard error on as
// Notices. No two calls of Parse and Judge overlap.
func (c CLI) Run(ctx context.Context, iteration *Iteration) error {
	if len(c.Argv) == 0 {
		return errors.New("a CLI needs an Argv")
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	var stdout flushWriter = &wordWriter{emit: iteration.Emit}
	if c.Parse != nil {
		stdout = &lineWriter{emit: iteration.Emit, parse: c.Parse, stop: stop}
	}
	stdoutEnd, stderr := tail.New(saidLimit), newNoticeWriter(iteration.Emit)
	exit, err := iteration.Exec(ctx, Command{
		Argv: c.Argv, Env: c.Env, Stdin: strings.NewReader(iteration.Prompt),
		Stdout: io.MultiWriter(stdoutEnd, stdout), Stderr: stderr,
	})
	stdout.flush()
	stderr.flush()
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return err
	}
	return c.verdict(exit, cmp.Or(stderr.end.String(), stdoutEnd.String()))
}

func (c CLI) verdict(exit Exit, said string) error {
	if exit.Code == exitNotFound && c.Install != "" {
		return quoting(fmt.Sprintf("%s was not found in the sandbox (exit code %d). Install it with `%s`: "+
			"in the sandbox's image, or on the host if the sandbox has none", c.Argv[0], exit.Code, c.Install), said)
	}
	if c.Judge != nil {
		if err := c.Judge(exit, said); err != nil {
			return err
		}
	}
	if exit.Code != 0 {
		return quoting(fmt.Sprintf("the agent exited with code %d", exit.Code), said)
	}
	return nil
}

func quoting(message, said string) error {
	if said != "" {
		message += ":\n" + said
	}
	return &Failure{Class: FailureOther, Message: message}
}

// flushWriter turns one of a program's streams into events.
type flushWriter interface {
	io.Writer
	// flush is called once, when the stream has ended.
	flush()
}
