package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const (
	// streamSize is more than the windows and pipes on the way hold.
	streamSize = 2<<20 + 1
	bulkSize   = 24<<20 + 1
)

// streamCases are about a command's input and output.
var streamCases = []Case{{
	Name:   "output",
	Demand: "Standard output and standard error are kept apart, and all of both comes before the exit, with nothing added. Neither is a terminal.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		c := b.start(ctx, sh(`[ -t 1 ] && echo terminal; printf 'one\r\n\n'; printf 'a\000\377' >&2; printf 'no line end'; printf b >&2`), nil)
		if err := c.prints("one\r\n\nno line end"); err != nil {
			return err
		}
		return same("standard error", c.stderr.String(), "a\x00\xffb")
	}),
}, {
	Name:   "binary-streams",
	Demand: "Input and output are bytes of any value and amount, in messages of at most 64 KiB. Each chunk of input is answered with `stdin_read`.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		data := noise(streamSize)
		if err := b.start(ctx, program("cat"), strings.NewReader(data)).prints(data); err != nil {
			return err
		}
		data = data[:4*wire.Chunk]
		c := b.start(ctx, sh("cat >&2"), strings.NewReader(data))
		if err := c.prints(""); err != nil {
			return err
		}
		return same("standard error", c.stderr.String(), data)
	}),
}, {
	Name:   "input-ends",
	Demand: "After `stdin_end` the command reads the end of its input, whether or not there was any.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		if err := b.expect(ctx, sh("cat; echo end"), "end\n"); err != nil {
			return err
		}
		return b.start(ctx, sh("cat; echo end"), strings.NewReader("no line ")).prints("no line end\n")
	}),
}, {
	Name:   "conversation",
	Demand: "Unless a command is `bulk`, its input and output are passed on as they come, and its exit does not wait for the end of its input.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		c, say := b.converse(ctx, sh(`printf 'first? '; read -r a; printf '%s, second? ' "$a"; read -r b; echo "$b"`))
		for _, turn := range [][2]string{{"first? ", "one\n"}, {"second? ", "two\n"}} {
			if err := c.says(turn[0]); err != nil {
				return err
			}
			say(turn[1])
		}
		return c.prints("first? one, second? two\n")
	}),
}, {
	Name:   "input-never-read",
	Demand: "Input that a command does not read is dropped. It holds up neither the command's exit nor a signal.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		if err := b.start(ctx, sh("exec <&-; sleep 0.2; echo done"), strings.NewReader(noise(streamSize))).prints("done\n"); err != nil {
			return err
		}
		c := b.start(ctx, sh("sleep 0.5; echo ready; "+idle), strings.NewReader(noise(streamSize)))
		if err := c.says("ready"); err != nil {
			return err
		}
		c.signals <- pb.Signal_SIGNAL_TERMINATE
		return c.exits(128 + 15)
	}),
}, {
	Name:   "slow-reader",
	Demand: "A host that is slow to read loses no output, and its other commands go on meanwhile.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		const lines = 500_000
		var want strings.Builder
		for i := range lines {
			fmt.Fprintln(&want, i+1)
		}
		var got capture
		var beside error
		exit, err := b.Exec(ctx, program("seq", fmt.Sprint(lines)), wire.Stdio{Stdout: &stalling{Writer: &got, stall: func() {
			beside = errors.Join(pause(ctx, time.Second), b.expect(ctx, program("echo", "beside"), "beside\n"))
		}}})
		if err := errors.Join(during("while another command's output waited", beside), err); err != nil {
			return err
		}
		return same(fmt.Sprintf("the output of seq, which exited with code %d,", exit.GetCode()), got.String(), want.String())
	}),
}, {
	Name:   "bulk",
	Demand: "A `bulk` command is like any other, but that its input and output may be moved as files. They may be large, or empty.",
	run: inSandbox(func(ctx context.Context, b *box) error {
		data, file := noise(bulkSize), unique()
		bulk := func(script string, stdin io.Reader) *command {
			start := sh(script, file)
			start.Bulk, start.Env = true, wire.Bytes([]string{"WORD=oops"})
			return b.start(ctx, start, stdin)
		}
		if err := bulk(`cat >"$1"; echo $(wc -c <"$1")`, strings.NewReader(data)).prints(fmt.Sprintln(bulkSize)); err != nil {
			return err
		}
		if err := bulk(`cat "$1" && rm "$1"`, nil).prints(data); err != nil {
			return err
		}
		c := bulk(`cat; echo "$WORD" >&2; exit 3`, nil)
		if err := c.exits(3); err != nil {
			return err
		}
		return errors.Join(same("standard output", c.stdout.String(), ""), same("standard error", c.stderr.String(), "oops\n"))
	}),
}}

// stalling is a writer that does something else before its first write.
type stalling struct {
	io.Writer
	stall func()
	once  sync.Once
}

func (s *stalling) Write(p []byte) (int, error) {
	s.once.Do(s.stall)
	return s.Writer.Write(p)
}
