package conformance

import (
	"context"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

var needsTerminal = []need{declares("terminal", (*pb.SandboxTraits).GetTerminal)}

var terminalCases = []Case{{
	Name:   "terminal",
	Demand: "A command with `terminal` has one of that size for all three streams, and as its controlling terminal. All its output is `stdout`.",
	needs:  needsTerminal,
	run: inSandbox(func(ctx context.Context, b *box) error {
		c, say := b.converse(ctx, onTerminal(`[ -t 0 ] && [ -t 1 ] && [ -t 2 ] || exit; echo "size $(stty size)." >&2; read -r word </dev/tty; echo "got $word"; exit 5`))
		return steps(
			func() error { return c.says("size 31 97.") },
			func() error { say("typed\r"); return c.says("got typed") },
			func() error { return c.exits(5) },
			func() error { return same("standard error", c.stderr.String(), "") },
		)
	}),
}, {
	Name:   "terminal-resize",
	Demand: "`resize` changes the size of the command's terminal.",
	needs:  needsTerminal,
	run: inSandbox(func(ctx context.Context, b *box) error {
		c, _ := b.converse(ctx, onTerminal(`echo ready; until [ "$(stty size)" = "45 120" ]; do sleep 0.1; done`))
		if err := c.says("ready"); err != nil {
			return err
		}
		c.resizes <- &pb.TerminalSize{Columns: 120, Rows: 45}
		return c.exits(0)
	}),
}}

func onTerminal(script string) *pb.ExecStart {
	start := sh(script)
	start.Terminal = &pb.TerminalSize{Columns: 97, Rows: 31}
	return start
}
