package cliagent

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// maxModel has room for a cloud's resource name.
const maxModel = 2048

// A name is printable ASCII, and cannot be taken for a flag.
var modelName = regexp.MustCompile(`^[[:alnum:]][[:graph:]]*$`)

// CheckModel accepts a model's name, or none.
func CheckModel(model, example string) error {
	if model != "" && (len(model) > maxModel || !modelName.MatchString(model)) {
		return fmt.Errorf("%.80q is not the name of a model; give one such as %s", model, example)
	}
	return nil
}

// CheckEffort accepts one of the levels, or none.
func CheckEffort(effort string, levels ...string) error {
	if effort != "" && !slices.Contains(levels, effort) {
		return fmt.Errorf("there is no effort %.80q; use one of %s", effort, strings.Join(levels, ", "))
	}
	return nil
}

// Shell runs a script under `set -eu`. The arguments are its $1, $2 and so on,
// so that no path or id is ever read as shell syntax.
func Shell(script string, args ...string) sdk.Command {
	return sdk.Command{Argv: append([]string{"sh", "-euc", script, "sh"}, args...)}
}

// Output runs a helper command in the sandbox, and returns the last 64 KiB that
// it prints. What says what the command does, for the error if it fails.
func Output(ctx context.Context, sandbox sdk.Executor, what string, cmd sdk.Command) (string, error) {
	stdout, stderr := tail.New(64<<10), tail.New(3<<10)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	exit, err := sandbox.Exec(ctx, cmd)
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", what, err)
	case exit.Code != 0:
		return "", fmt.Errorf("%s failed with exit code %d: %s", what, exit.Code, stderr.String())
	}
	return stdout.String(), nil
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

// NewUUID returns a random UUID, of version 4.
func NewUUID() string {
	var b [16]byte
	rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
