package e2e

import (
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/sandcastle-go/sandcastle/internal/tail"
)

// screen is a real pseudo-terminal, and the person at it.
type screen struct {
	*world
	pty, tty *os.File
	shown    *tail.Buffer
	modes    term.State
	cmd      *exec.Cmd
}

func (w *world) newScreen() *screen {
	w.t.Helper()
	s := &screen{world: w, shown: tail.New(1 << 20)}
	var err error
	s.pty, s.tty, err = pty.Open()
	must(w.t, err)
	w.t.Cleanup(func() { s.tty.Close(); s.pty.Close() })
	s.resize(100, 30)
	s.modes = s.currentModes()
	go func() { _, _ = io.Copy(s.shown, s.pty) }()
	return s
}

// onScreen starts a program with a new terminal as its own.
func (w *world) onScreen(program string, args ...string) *screen {
	w.t.Helper()
	s := w.newScreen()
	s.cmd = w.command(program, args...)
	s.cmd.Env = append(s.cmd.Environ(), "TERM=xterm-256color")
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = s.tty, s.tty, s.tty
	s.cmd.SysProcAttr.Setsid, s.cmd.SysProcAttr.Setctty = true, true
	must(w.t, s.cmd.Start())
	w.t.Cleanup(func() {
		if w.t.Failed() {
			w.t.Logf("the screen ends with:\n%q", s.shown.String()[max(0, len(s.shown.String())-3000):])
		}
	})
	return s
}

func (s *screen) currentModes() term.State {
	modes, err := term.GetState(int(s.tty.Fd()))
	must(s.t, err)
	return *modes
}

func (s *screen) resize(columns, rows uint16) *screen {
	must(s.t, pty.Setsize(s.pty, &pty.Winsize{Cols: columns, Rows: rows}))
	return s
}

func (s *screen) press(keys string) *screen {
	_, err := s.pty.WriteString(keys)
	must(s.t, err)
	return s
}

func (s *screen) shows(texts ...string) *screen {
	s.t.Helper()
	for _, text := range texts {
		s.eventually("the screen to show "+text, func() bool { return strings.Contains(s.shown.String(), text) })
	}
	return s
}

// exits waits for the program, which must leave the terminal as it found it.
func (s *screen) exits(code int) *screen {
	s.t.Helper()
	equal(s.t, "the exit code", exitCodeOf(s.cmd), code)
	equal(s.t, "the terminal is restored", s.currentModes() == s.modes, true)
	return s
}
