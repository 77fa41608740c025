// Package vault gets secrets from the user's own commands, such as `op read` and `pass`.
package vault

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/capped"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/internal/turnstile"
)

const maxSecretBytes = 64 << 10

// Vault runs each command once, since it may ask for a touch or a passphrase, and
// the person who can give one has gone to bed by the second run.
type Vault struct {
	// turn has one command run at a time, so that their questions do not cross.
	turn   turnstile.Turnstile
	values map[string]string
}

// New returns an empty vault.
func New() *Vault { return &Vault{turn: turnstile.New(), values: map[string]string{}} }

// Read returns what a shell command prints in dir, less its last line ends. No error
// holds any of that.
func (v *Vault) Read(ctx context.Context, dir, command string) (string, error) {
	if err := v.turn.Enter(ctx); err != nil {
		return "", err
	}
	defer v.turn.Leave()
	if value, known := v.values[command]; known {
		return value, nil
	}
	value, err := run(ctx, dir, command)
	if err == nil {
		v.values[command] = value
	}
	return value, err
}

// run leaves the command in this process's session, where it can ask at the terminal.
func run(ctx context.Context, dir, command string) (string, error) {
	var printed strings.Builder
	stdout, stderr := &capped.Writer{To: &printed, Limit: maxSecretBytes, Err: errTooLong}, tail.New(2<<10)
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, stdout, stderr
	cmd.Env = append(cmd.Environ(), "PATH="+strings.Join(files.SearchPath(dir), string(os.PathListSeparator)))
	// An agent that it has started, such as gpg's, may hold its output open.
	cmd.WaitDelay = time.Second

	err := cmd.Run()
	value := strings.TrimRight(printed.String(), "\r\n")
	said := strings.TrimSpace(stderr.String())
	if value != "" {
		said = strings.ReplaceAll(said, value, "[redacted]")
	}
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case stdout.Offered > stdout.Limit:
		return "", errTooLong
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", errors.New(strings.TrimSpace(fmt.Sprintf("it failed (%v)\n%s", err, said)))
	case value == "":
		return "", errors.New(strings.TrimSpace("it printed nothing: have it print the value on standard output\n" + said))
	case strings.ContainsRune(value, 0):
		return "", errors.New("it printed a NUL byte, which no variable can hold: encode the value, as with base64")
	}
	return value, nil
}

var errTooLong = fmt.Errorf("it printed more than the limit of %d KiB: have it print the value alone", maxSecretBytes>>10)
