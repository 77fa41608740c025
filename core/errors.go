package core

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/door"
	"github.com/sandcastle-go/sandcastle/core/internal/sessions"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var (
	// ErrBusy is wrapped by the error for a second run in a [Sandbox], or a second
	// run or sandbox in a [Worktree].
	ErrBusy = door.ErrBusy
	// ErrClosed is wrapped by the error for using either after Close, and is the
	// cause with which Close cancels what is still running.
	ErrClosed = door.ErrClosed
	// ErrNoSession is wrapped by the error for a session that is not in a store.
	ErrNoSession = sessions.ErrNotFound
)

// RefusedError turns down a request that cannot be carried out as it stands. No
// agent has run. It unwraps to its cause:
//
//	struct{ Err error }
type RefusedError = refusal.Error

// UntrustedError is the cause of a refusal when the repository's files ask for
// powers over the host that the user has not agreed to. See [Trust].
type UntrustedError struct {
	// Folder is the .sandcastle folder, and Powers are phrases for a person.
	Folder string
	Powers []string
}

func (e *UntrustedError) Error() string {
	return fmt.Sprintf("%s wants to:\n  - %s\nIf you agree, run `sandcastle trust`. In CI, pass --trust or set SANDCASTLE_TRUST=1.",
		e.Folder, strings.Join(e.Powers, "\n  - "))
}

// TimeoutError is a step of a run that took too long.
type TimeoutError struct {
	// Phase says what was going on, and Setting is the flag that allows more time.
	Phase, Setting string
	Limit          time.Duration
}

func (e *TimeoutError) Error() string {
	return fmt.Sprintf("%s timed out after %v: if it needs longer, raise --%s (%s in the config)",
		e.Phase, e.Limit, e.Setting, strings.ReplaceAll(e.Setting, "-", "_"))
}

func timeout(phase, setting string, limit time.Duration) watchdog.Limit {
	return watchdog.Limit{After: limit, Cause: &TimeoutError{Phase: phase, Setting: setting, Limit: limit}}
}

// CommandRole is what the command of a [CommandError] is for.
type CommandRole string

// The roles.
const (
	RoleHostHook    CommandRole = "host hook"
	RoleSandboxHook CommandRole = "sandbox hook"
	RoleCheck       CommandRole = "check"
	RoleExpression  CommandRole = "shell expression"
)

// CommandError is a hook, a check or a command in a prompt file that failed.
type CommandError struct {
	Role    CommandRole
	Command string
	// Err is set if the command did not exit by itself, and ExitCode if it did.
	Err      error
	ExitCode int
	// Output is the end of what it wrote.
	Output string
}

func (e *CommandError) Error() string {
	text := fmt.Sprintf("the %s `%s` exited with %d", e.Role, e.Command, e.ExitCode)
	if e.Err != nil {
		text = fmt.Sprintf("the %s `%s`: %v", e.Role, e.Command, e.Err)
	}
	return strings.TrimSpace(text + "\n" + e.Output)
}

func (e *CommandError) Unwrap() error { return e.Err }

// SandboxError is a sandbox that could not be made or removed, or was lost.
type SandboxError struct {
	// Sandbox is the provider's name.
	Sandbox string
	Err     error
}

func (e *SandboxError) Error() string { return fmt.Sprintf("the sandbox %s: %v", e.Sandbox, e.Err) }
func (e *SandboxError) Unwrap() error { return e.Err }

// KeptSandboxError is an isolated sandbox that was not removed, because its work
// could not be synced out.
type KeptSandboxError struct {
	// Sandbox is the provider's name.
	Sandbox, ID string
	until       string
	reachable   bool
}

func (e *KeptSandboxError) Error() string {
	rescue := "reach it with the tools of " + e.Sandbox
	if e.reachable {
		rescue = "look in with `sandcastle sandbox exec " + e.ID + " -- git status`, take files with `sandcastle sandbox cp`"
	}
	return fmt.Sprintf("the sandbox %s is kept with the agent's work%s: %s, and then run `sandcastle sandbox rm %[1]s`", e.ID, e.until, rescue)
}

// AgentError is an agent that failed, after any retries.
type AgentError struct {
	// Agent is the provider's name.
	Agent string
	Class sdk.FailureClass
	// Message has what the agent said.
	Message string
	// RetryAt is when a rate limit ends, if the agent was told.
	RetryAt time.Time
}

func (e *AgentError) Error() string {
	return fmt.Sprintf("%s failed: %s", e.Agent, e.Message)
}

// OutputError is structured output that is missing or does not fit its schema.
type OutputError struct {
	Tag, Reason string
	// Raw is what the tag held, or if there was no tag, the end of the agent's words.
	Raw string
}

func (e *OutputError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the agent gave no usable <%s>: %s\n%s", e.Tag, e.Reason, wire.Clip(e.Raw, 4<<10)))
}

// also adds an error from cleaning up to the one that came first, if it is news.
func also(first, later error) error {
	if first != nil && (later == nil || first.Error() == later.Error()) {
		return first
	}
	if first == nil {
		return later
	}
	return errors.Join(first, later)
}

func errorOf(_ *Result, err error) error { return err }
