package core

import (
	"io"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/redact"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/internal/wire"
)

// outputInError is how much of a command's output its error shows.
const outputInError = 4 << 10

// commandOutput logs what a hook or an expression writes, in whole lines, and
// keeps the end of it for an error.
type commandOutput struct {
	log     *runLog
	stream  *redact.Stream
	end     *tail.Buffer
	pending strings.Builder
}

func (l *runLog) commandOutput(kept int) *commandOutput {
	return &commandOutput{log: l, stream: l.redactor().Stream(), end: tail.New(kept)}
}

func (c *commandOutput) Write(data []byte) (int, error) {
	text := c.stream.Write(string(data))
	_, _ = io.WriteString(c.end, text)
	lines := strings.LastIndexByte(text, '\n') + 1
	c.pending.WriteString(text[:lines])
	if lines > 0 || c.pending.Len() > wire.Chunk {
		c.flush()
	}
	c.pending.WriteString(text[lines:])
	return len(data), nil
}

func (c *commandOutput) flush() {
	if text := strings.TrimRight(c.pending.String(), "\n"); text != "" {
		c.log.notice(text)
	}
	c.pending.Reset()
}

// finish returns the end of the output.
func (c *commandOutput) finish() string {
	rest := c.stream.Flush()
	_, _ = io.WriteString(c.end, rest)
	c.pending.WriteString(rest)
	c.flush()
	return c.end.String()
}
