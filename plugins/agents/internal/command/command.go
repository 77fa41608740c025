// Package command is the agent provider that runs any program.
package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// exitTryAgain is EX_TEMPFAIL of sysexits.h.
	exitTryAgain = 75
	// maxRun stays below the 128 KiB that Linux allows one argument.
	maxRun = 120 << 10
)

// Options are those of the agent `command`.
type Options struct {
	Run string `json:"run" jsonschema:"the shell command: it reads the prompt on stdin, and its stdout is the agent's words"`
	// ReportsUsage is a promise: without it, a limit on cost or tokens is refused.
	ReportsUsage bool `json:"reports_usage,omitempty" jsonschema:"the program reports its tokens and cost on stderr, so limits can count them"`
}

// Provider is the agent `command`.
var Provider = sdk.AgentProvider[Options]{
	Name:     "command",
	Summary:  "Any program: the prompt on stdin, its words on stdout",
	Validate: validate,
	Run:      run,
	Interact: interact,

	ReportsTokens: sdk.ReportsLive,
	ReportsCost:   sdk.ReportsLive,
	ReportsOption: "reports_usage",
}

func validate(config sdk.Config[Options]) ([]string, error) {
	switch run := config.Options.Run; {
	case strings.TrimSpace(run) == "":
		return nil, errors.New("the option run is blank; give it a shell command, as in --agent-opt run=./agent.sh")
	case len(run) > maxRun:
		return nil, fmt.Errorf("the option run is longer than %d KiB; put it in a script and run that", maxRun>>10)
	case strings.ContainsRune(run, 0):
		return nil, errors.New("the option run holds a NUL byte, which no shell command can; remove it")
	}
	return nil, nil
}

func run(ctx context.Context, config sdk.Config[Options], iteration *sdk.Iteration) error {
	reported, filtered := &reports{Executor: iteration.Executor, emit: iteration.Emit}, *iteration
	filtered.Executor = reported
	return sdk.CLI{Argv: []string{"sh", "-c", config.Options.Run}, Judge: reported.judge}.Run(ctx, &filtered)
}

// interact gives the prompt both ways: a script that `run` names does not get $1.
func interact(_ context.Context, config sdk.Config[Options], _ sdk.Situation, prompt string) (sdk.Interaction, error) {
	argv := []string{"sh", "-c", config.Options.Run, "sh"}
	if prompt != "" {
		argv = append(argv, prompt)
	}
	return sdk.Interaction{Command: sdk.Command{Argv: argv, Env: []string{"SANDCASTLE_PROMPT=" + prompt}}}, nil
}

func (r *reports) judge(exit sdk.Exit, said string) error {
	if said != "" {
		said = ":\n" + said
	}
	switch {
	case exit.Code != 0 && r.failure != nil:
		r.failure.Message += said
		return r.failure
	case exit.Code == exitTryAgain:
		return sdk.Failf(sdk.FailureTransient, "the agent exited with code %d (try again)%s", exit.Code, said)
	}
	return nil
}
