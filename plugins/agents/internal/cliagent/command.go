package cliagent

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Shell runs a script under `set -eu`. The arguments are its $1, $2 and so on,
// so that no path or id is ever read as shell syntax.
func Shell(script string, args ...string) sdk.Command {
	return sdk.Command{Argv: append([]string{"sh", "-euc", script, "sh"}, args...)}
}

// Do runs a helper command in the sandbox, which must succeed. What says what it does,
// for the error.
func Do(ctx context.Context, sandbox sdk.Executor, what string, cmd sdk.Command) error {
	stderr := tail.New(3 << 10)
	cmd.Stderr = stderr
	exit, err := sandbox.Exec(ctx, cmd)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", what, err)
	case exit.Code != 0:
		return fmt.Errorf("%s failed with exit code %d: %s", what, exit.Code, stderr.String())
	}
	return nil
}

// Output is Do, and returns the last 64 KiB that the command prints.
func Output(ctx context.Context, sandbox sdk.Executor, what string, cmd sdk.Command) (string, error) {
	stdout := tail.New(64 << 10)
	cmd.Stdout = stdout
	if err := Do(ctx, sandbox, what, cmd); err != nil {
		return "", err
	}
	return stdout.String(), nil
}

// Quote makes a string of JSON, which is also one of TOML and of JavaScript.
func Quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return string(quoted)
}

// PromptArguments end a command line with a first prompt, if there is one. A lone
// word gets a space, since parsers take it for a subcommand even after "--".
func PromptArguments(prompt string) []string {
	switch {
	case prompt == "":
		return nil
	case !strings.ContainsAny(prompt, " \n"):
		prompt += " "
	}
	return []string{"--", prompt}
}
