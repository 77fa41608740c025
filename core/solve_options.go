package core

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/clocktime"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	maxTaskBytes    = 100 << 10
	maxSolveRetries = 100
)

// SolveOptions describe a task for [Solve]. The fields without a comment are as in [RunOptions].
type SolveOptions struct {
	// Task says what the script must do, in at most 100 KiB.
	Task string
	// Dir need be in no repository. The nearest .sandcastle/.env is for the agent alone.
	Dir string

	// Agent is the built-in one by default.
	Agent sdk.AgentSpec
	// Sandbox must share folders with the host and enforce limits, as the default ones do.
	Sandbox sdk.SandboxSpec
	// NetworkMode is NetworkPublic by default.
	NetworkMode NetworkMode
	AllowHosts  []string
	// Env is for the agent and the script, but that agents' keys reach no script, and the
	// variables that begin with PIP_ only pip. Secrets are for the agent.
	Env, Secrets map[string]string
	KeyBroker    *bool
	Retries      *int
	IdleTimeout  time.Duration

	// MaxRetries is how many tries may follow the first; if nil, the variable MAX_RETRIES, or 3.
	MaxRetries *int
	// SandboxTimeout is for each run of a script; by default SANDBOX_TIMEOUT, or 30 seconds.
	SandboxTimeout time.Duration
	// SandboxImage is the script's in a container; by default SANDBOX_IMAGE, or python:3.12-slim.
	SandboxImage string

	// OnStepStart gets a step's kind and try as it begins, and OnStep all of it as it ends.
	OnStepStart, OnStep func(SolveStep)
	// OnNotice gets what a person should know, such as a host that was refused. It is
	// called one at a time, but on any goroutine.
	OnNotice func(text string)
	Trust    bool

	configured *RunOptions
}

// ForSolve returns what of the options applies to [Solve].
func (o RunOptions) ForSolve(task string) SolveOptions {
	// A config's options for an agent that it does not name are for a run's default.
	if o.configured != nil && len(o.configured.Agent.Options) > 0 {
		o.Agent.Name = cmp.Or(o.Agent.Name, defaultAgent)
	}
	options := carry[SolveOptions](o)
	options.Task, options.configured = task, o.configured
	return options
}

func (o SolveOptions) run() (RunOptions, error) {
	run := carry[RunOptions](o)
	run.Prompt, run.Agent, run.configured = o.Task, defaultSolvingAgent, o.configured
	run.NetworkMode = cmp.Or(run.chosenNetworkMode(), NetworkPublic)
	err := run.OverrideAgent(o.Agent)
	return run, err
}

// complete takes what is not set from the environment, and checks what only Solve has.
func (o *SolveOptions) complete() error {
	if text := cmp.Or(os.Getenv("MAX_RETRIES"), "3"); o.MaxRetries == nil {
		n, err := strconv.Atoi(text)
		if err != nil {
			return fmt.Errorf("MAX_RETRIES is %.40q: set it to a number from 0 to %d", text, maxSolveRetries)
		}
		o.MaxRetries = &n
	}
	if text := cmp.Or(os.Getenv("SANDBOX_TIMEOUT"), "30"); o.SandboxTimeout == 0 {
		withUnit := text
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			withUnit += "s"
		}
		if o.SandboxTimeout, _ = clocktime.ParseLength(withUnit); o.SandboxTimeout <= 0 {
			return fmt.Errorf("SANDBOX_TIMEOUT is %.40q: set it to seconds above zero, or to a time such as 2m", text)
		}
	}
	switch {
	case strings.TrimSpace(o.Task) == "":
		return errors.New("there is no task: say what the script must do")
	case len(o.Task) > maxTaskBytes:
		return fmt.Errorf("the task is above the limit of %d KiB: shorten it", maxTaskBytes>>10)
	case *o.MaxRetries < 0 || *o.MaxRetries > maxSolveRetries:
		return fmt.Errorf("max-retries (MAX_RETRIES) must be from 0 to %d", maxSolveRetries)
	case o.SandboxTimeout < 0 || o.SandboxTimeout > 24*time.Hour:
		return errors.New("sandbox-timeout (SANDBOX_TIMEOUT) must be above zero, and at most 24h")
	}
	return nil
}
