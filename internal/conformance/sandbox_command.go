package conformance

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/wire"
)

const (
	concurrentCommands = 16
	// longestArgument is the most that the protocol lets a prompt for a terminal be.
	longestArgument = 120 << 10
)

// awkward are strings that a shell, JSON or a terminal would change on the way.
var awkward = []string{
	"", " two  words ", `it's "quoted" \n \`, "$HOME `echo x` $(echo x) ; * ~ #", "line\nbreak\r\n\n", "-n", "a=b=c", "%s é 世界", "\xff\xfe\x80\x01\x1b[0m",
}

// commandCases are about how a command starts and exits.
var commandCases = []Case{{
	Name:   "exit-codes",
	Demand: "A command ends with its exit code. One other than 0 is a result, not a failure.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		for _, code := range []int{0, 1, 42, 127, 255} {
			if err := b.start(ctx, sh("exit "+strconv.Itoa(code)), nil).exits(code); err != nil {
				return err
			}
		}
		return nil
	}),
}, {
	Name:   "cannot-run",
	Demand: "As from a shell, a missing program gives exit code 127, and one that cannot be run gives 126. Neither is a failure.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		plain := "./" + unique()
		return errors.Join(
			b.start(ctx, program(unique()), nil).exits(127),
			b.start(ctx, program(plain), nil).exits(127),
			b.expect(ctx, sh(`echo true >"$1"`, plain), ""),
			b.start(ctx, program(plain), nil).exits(126),
		)
	}),
}, {
	Name:   "fatal-signal",
	Demand: "A command that a signal ends has 128 plus the signal's number for its exit code.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		return errors.Join(b.start(ctx, sh(`kill -s TERM $$; sleep 60`), nil).exits(128+15), b.start(ctx, sh(`kill -s KILL $$`), nil).exits(128+9))
	}),
}, {
	Name:   "arguments",
	Demand: "Arguments are bytes, which need not be UTF-8 and which no shell reads. They reach the program as they are.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		return b.expect(ctx, sh(`printf '[%s]' "$@"`, awkward...), "["+strings.Join(awkward, "][")+"]")
	}),
}, {
	Name:   "long-argument",
	Demand: "One argument may have 120 KiB, as the first prompt for an agent's terminal does.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		long := strings.Repeat("it's a prompt.\n ", longestArgument/16)
		return b.expect(ctx, sh(`printf %s "$1"`, long), long)
	}),
}, {
	Name:   "environment",
	Demand: "A command's variables are bytes, laid over the sandbox's own, and later ones win. They are for that command alone.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		script, env := `printf '[%s]' "$TWICE" "$HOME" "${PATH:+path}"`, []string{"TWICE=first", "HOME=/elsewhere", "TWICE=second"}
		for i, value := range awkward {
			script += fmt.Sprintf(` "${V%d-unset}"`, i)
			env = append(env, fmt.Sprintf("V%d=%s", i, value))
		}
		start := sh(script)
		start.Env = wire.Bytes(env)
		return errors.Join(
			b.expect(ctx, start, "[second][/elsewhere][path]["+strings.Join(awkward, "][")+"]"),
			b.expect(ctx, sh(`echo "${TWICE-unset}"`), "unset\n"),
		)
	}),
}, {
	Name:   "working-folder",
	Demand: "A command runs in its `dir`, which is absolute or relative to the workspace. If that is missing, it does not run somewhere else.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		folder := unique() + "/it's a $folder"
		if err := b.expect(ctx, sh(`mkdir -p "$1" && echo here >"$1/mark"`, folder), ""); err != nil {
			return err
		}
		for _, dir := range []string{folder, path.Join(string(b.GetWorkspace()), folder)} {
			start := program("cat", "mark")
			start.Dir = []byte(dir)
			if err := b.expect(ctx, start, "here\n"); err != nil {
				return fmt.Errorf("in %s: %w", quote(dir), err)
			}
		}
		start := program("true")
		start.Dir = []byte(unique())
		if b.expect(ctx, start, "") == nil {
			return errors.New("a command succeeded in a folder that does not exist")
		}
		return context.Cause(ctx)
	}),
}, {
	Name:   "concurrent",
	Demand: "Many commands run at once, each with its own streams and exit code.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		var commands [concurrentCommands]*command
		var say [concurrentCommands]func(string)
		for i := range commands {
			commands[i], say[i] = b.converse(ctx, sh(`echo ready; read -r word; echo "$1 $word"; exit "$1"`, strconv.Itoa(i)))
		}
		for i, c := range commands {
			if err := c.says("ready"); err != nil {
				return fmt.Errorf("beside %d others: %w", i, err)
			}
		}
		for i := range commands {
			say[i](fmt.Sprintf("word%d\n", i))
		}
		for i, c := range commands {
			if err := errors.Join(c.exits(i), same("the output", c.stdout.String(), fmt.Sprintf("ready\n%d word%[1]d\n", i))); err != nil {
				return err
			}
		}
		return nil
	}),
}}
