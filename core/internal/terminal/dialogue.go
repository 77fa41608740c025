package terminal

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// maxLine is above what any terminal's own line editing allows.
const maxLine = 64 << 10

// Write shows text as it is.
func (t Terminal) Write(p []byte) (int, error) { return t.out.Write(p) }

// Message reads the next message of a chat, after a greeting if there is one. The
// error is io.EOF if the person leaves.
func (t Terminal) Message(ctx context.Context, greeting string, limit int) (string, error) {
	if greeting != "" {
		fmt.Fprintln(t, greeting)
	}
	var message strings.Builder
	for prompt := "> "; ; {
		line, err := t.line(ctx, prompt)
		text, continues := strings.CutSuffix(line, `\`)
		message.WriteString(text)
		switch whole := strings.TrimSpace(message.String()); {
		case err != nil:
			return "", err
		case message.Len() > limit:
			fmt.Fprintf(t, "That is above the limit of %d MiB, and was not sent.\n", limit>>20)
		case continues:
			message.WriteByte('\n')
			prompt = "  "
			continue
		case whole == "/exit":
			return "", io.EOF
		case whole != "":
			return whole, nil
		}
		message.Reset()
		prompt = "> "
	}
}

// Ask puts an agent's question. If there are choices, it asks until the answer is one
// of them, or the start of only one, and returns that choice.
func (t Terminal) Ask(ctx context.Context, question string, choices []string) (string, error) {
	fmt.Fprintln(t, printable.String(strings.TrimSpace(question)))
	prompt := "? "
	if len(choices) > 0 {
		prompt = "[" + printable.Line(strings.Join(choices, " / "), maxLine) + "] " + prompt
	}
	for {
		line, err := t.line(ctx, prompt)
		if err != nil || len(choices) == 0 {
			return line, err
		}
		if choice, understood := choose(strings.TrimSpace(line), choices); understood {
			return choice, nil
		}
	}
}

func choose(answer string, choices []string) (choice string, understood bool) {
	matches := 0
	for _, candidate := range choices {
		if strings.EqualFold(candidate, answer) {
			return candidate, true
		}
		if answer != "" && strings.HasPrefix(strings.ToLower(candidate), strings.ToLower(answer)) {
			choice, matches = candidate, matches+1
		}
	}
	return choice, matches == 1
}

// line reads a byte at a time, so that it takes nothing of the next line.
func (t Terminal) line(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(t, prompt)
	keys := &keyboard{file: t.in}
	defer context.AfterFunc(ctx, keys.stop)()
	var line []byte
	for key := []byte{0}; len(line) < maxLine; line = append(line, key[0]) {
		if _, err := io.ReadFull(keys, key); ctx.Err() != nil {
			return "", context.Cause(ctx)
		} else if err != nil {
			fmt.Fprintln(t)
			return "", err
		}
		if key[0] == '\n' {
			break
		}
	}
	return strings.TrimSuffix(string(line), "\r"), nil
}
