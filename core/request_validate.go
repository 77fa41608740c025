package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/completion"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/sessions"
	"github.com/sandcastle-go/sandcastle/core/internal/terminal"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

const (
	maxIterations   = 100_000
	maxRetries      = 1000
	maxNameBytes    = 200
	maxCommandBytes = 120 << 10
)

var errNoTerminal = errors.New("an agent's own interface needs a terminal on standard input: start it from one, or use `sandcastle run`")

// validate finds what is wrong with the options, taken by themselves.
func (r *request) validate(context.Context) error {
	err := cmp.Or(r.validateSetUp(), r.validateCheck(), r.validateLimits())
	switch r.purpose {
	case toIterate:
		err = cmp.Or(err, r.validatePrompt(), r.validateJob())
	case toInteract, toShell:
		err = cmp.Or(err, r.validatePrompt(), r.validateTerminal())
	}
	return refusal.Of(err)
}

func (o RunOptions) validateSetUp() error {
	if err := o.validateNetwork(); err != nil {
		return err
	}
	if len(o.Name) > maxNameBytes || printable.Line(o.Name, maxNameBytes) != strings.TrimSpace(o.Name) {
		return fmt.Errorf("a name must be one line of at most %d bytes", maxNameBytes)
	}
	if min(o.IdleTimeout, o.CompletionTimeout, o.HookTimeout, o.ExpressionTimeout, o.GitTimeout, o.CopyTimeout, o.CollectTimeout, o.MergeTimeout, o.CheckTimeout) < 0 {
		return errors.New("a timeout cannot be negative")
	}
	host := slices.Concat(o.Hooks.Host.OnWorktreeReady, o.Hooks.Host.OnSandboxReady)
	for i, hook := range slices.Concat(host, o.Hooks.Sandbox.OnSandboxReady) {
		switch {
		case !isCommand(hook.Command):
			return fmt.Errorf("a hook needs a command: text of at most %d KiB; put a longer one in a script", maxCommandBytes>>10)
		case hook.Timeout < 0:
			return fmt.Errorf("the timeout of the hook `%s` cannot be negative", hook.Command)
		case hook.Sudo && i < len(host):
			return fmt.Errorf("the host hook `%s` has sudo, which is only for hooks in the sandbox", hook.Command)
		}
	}
	return cmp.Or(environment.Vars(o.Env).Check(), o.validateSecrets())
}

func (r *request) validateCheck() error {
	switch mends := r.Resolve || r.CheckRetries > 0 && r.Check != ""; {
	case r.Check != "" && !isCommand(r.Check):
		return fmt.Errorf("a check needs a command: text of at most %d KiB; put a longer one in a script", maxCommandBytes>>10)
	case r.CheckRetries < 0 || r.CheckRetries > maxRetries:
		return fmt.Errorf("check-retries must be from 0 to %d", maxRetries)
	case r.CheckJobs < 0 || r.CheckJobs > maxCheckJobs:
		return fmt.Errorf("check-jobs must be from 1 to %d", maxCheckJobs)
	case r.CheckRetries > 0 && r.Check == "" && r.configured.CheckRetries == 0:
		return errors.New("check retries need a check: add --check")
	case mends && r.purpose.hasTerminal():
		return errors.New("at a terminal nothing goes back to the agent: drop --resolve and --check-retries, or give them to `sandcastle merge` afterwards")
	case mends && r.incoming != nil && r.incoming.AllowProtected:
		return errors.New("--allow-protected is for commits that you have read, so no agent may add to them: drop --resolve and --check-retries")
	}
	return nil
}

func isCommand(text string) bool {
	return strings.TrimSpace(text) != "" && !strings.ContainsRune(text, 0) && len(text) <= maxCommandBytes
}

func (o RunOptions) validatePrompt() error {
	switch {
	case o.Prompt != "" && o.PromptFile != "":
		return errors.New("there is both a prompt and a prompt file: give only one")
	case len(o.Prompt) > MaxPromptBytes:
		return fmt.Errorf("the prompt is above the limit of %d MiB: put the bulk in a file for the agent to read", MaxPromptBytes>>20)
	case o.PromptFile == "" && len(o.Args) > 0:
		return errors.New("arguments fill the placeholders of a prompt file, and an inline prompt has none: use --prompt-file, or drop --arg")
	case o.ForkSession && o.ResumeSession == "":
		return errors.New("there is no session to fork: add --resume-session ID")
	case o.ResumeSession != "":
		return sessions.CheckID(o.ResumeSession)
	}
	return nil
}

func (r *request) validateTerminal() error {
	switch {
	case r.MaxIterations > 1 || r.OutputTag != "" || r.OutputSchema != "" || r.Output.decode != nil:
		return errors.New("iterations and structured output do not apply at a terminal: drop them, or use `sandcastle run`")
	case r.purpose == toShell && (r.Prompt != "" || r.PromptFile != ""):
		return errors.New("a shell takes no prompt: drop it, or use `sandcastle interactive`")
	case r.purpose == toInteract && !terminal.Of(r.Terminal).IsReal():
		return errNoTerminal
	}
	return nil
}

func (o RunOptions) validateJob() error {
	switch {
	case o.Prompt == "" && o.PromptFile == "":
		return errors.New("there is no prompt: give --prompt or --prompt-file, or write .sandcastle/prompt.md")
	case o.ResumeSession != "" && o.MaxIterations > 1:
		return errors.New("a session is resumed for one iteration: drop --resume-session, or set max-iterations to 1")
	case o.Output.err != nil:
		return o.Output.err
	case o.Output.decode != nil && o.OutputSchema != "":
		return errors.New("there is both an output type and an output schema: give only one")
	case o.MaxIterations < 1 || o.MaxIterations > maxIterations:
		return fmt.Errorf("max-iterations must be from 1 to %d", maxIterations)
	case min(*o.Retries, o.OutputRetries) < 0 || max(*o.Retries, o.OutputRetries) > maxRetries:
		return fmt.Errorf("retries and output-retries must be from 0 to %d", maxRetries)
	case o.OutputTag == "" && (o.OutputSchema != "" || o.Output.decode != nil || o.OutputRetries > 0):
		return errors.New("an output schema or output retries need an output tag: add --output-tag, and name that tag in the prompt")
	case o.OutputTag != "" && o.MaxIterations > 1:
		return errors.New("structured output is the answer of one iteration: drop the output tag, or set max-iterations to 1")
	}
	return completion.Check(o.CompletionSignal)
}
