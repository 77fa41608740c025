package agenttest

import (
	"bytes"
	"context"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// patience only ends a test that would otherwise wait for ever, as at a dialog.
const patience = 2 * time.Minute

// lookBack is how much earlier output the wanted words may have begun in.
const lookBack = 8 << 10

// Interfaces place words with cursor moves as often as with spaces, so both are dropped.
var layout = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P_][^\a\x1b]*(\a|\x1b\\)|\s`)

// Interact starts the agent's terminal interface on a pseudo-terminal, and types
// nothing. It ends the program once want has been on the screen, and fails the
// test if it never is.
func (h Host[O]) Interact(t testing.TB, box Box, prompt, want string) sdk.Interaction {
	t.Helper()
	defer h.prepare(t, box, true)()
	interaction, err := h.Provider.Interact(t.Context(), h.Config, box.Situation, prompt)
	if err != nil {
		t.Fatal(err)
	}
	box.OnTerminal(t, interaction.Command, want)
	return interaction
}

// OnTerminal is like [Host.Interact] for any command.
func (b Box) OnTerminal(t testing.TB, cmd sdk.Command, want string) {
	t.Helper()
	input, keyboard, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	defer keyboard.Close()
	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	screen := &screen{want: layout.ReplaceAll([]byte(want), nil), keyboard: keyboard, stop: stop}
	b.Record = nil
	exit, err := b.Exec(ctx, sdk.Command{
		Argv: []string{"script", "-qfec", "stty rows 50 cols 160; exec " + quote(cmd.Argv), "/dev/null"},
		Env:  append([]string{"TERM=xterm-256color"}, cmd.Env...), Dir: cmd.Dir,
		Stdin: input, Stdout: screen, Stderr: screen,
	})
	if !screen.seen {
		text := strings.Join(strings.Fields(layout.ReplaceAllString(string(screen.shown), " ")), " ")
		t.Fatalf("%q never showed %q (exit code %d, %v); it ended with: %s", cmd.Argv, want, exit.Code, err, text[max(0, len(text)-3000):])
	}
}

type screen struct {
	want     []byte
	keyboard *os.File
	stop     func()

	shown []byte
	seen  bool
}

func (s *screen) Write(p []byte) (int, error) {
	s.shown = append(s.shown, p...)
	if bytes.Contains(p, []byte("\x1b[6n")) {
		_, _ = s.keyboard.WriteString("\x1b[1;1R") // Some wait to hear where the cursor is.
	}
	if !s.seen && bytes.Contains(layout.ReplaceAll(s.shown[max(0, len(s.shown)-len(p)-lookBack):], nil), s.want) {
		s.seen = true
		s.stop()
	}
	return len(p), nil
}
