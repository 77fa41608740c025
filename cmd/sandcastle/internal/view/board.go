package view

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/sandcastle-go/sandcastle/internal/printable"
)

const (
	// The cursor rests at the top of the rows, so that this erases them however a
	// resized terminal has rewrapped them.
	eraseBelow = "\r\x1b[J"

	maxPrinted = 1 << 20
	// maxHeld is how much may wait for the terminal before its writers do.
	maxHeld = 4 << 20
)

// Board shows many runs at once: on a terminal as one row each, below all that is
// printed, and otherwise as lines that start with the run's label.
type Board struct {
	out, printed Output
	done         chan struct{}

	mu   sync.Mutex
	rows []*Row
	// borrower is the run whose agent has the terminal. Lines are held until it is returned.
	borrower  *Row
	returned  *sync.Cond
	held      []heldText
	heldBytes int
	drawn     bool
	closed    bool
}

type heldText struct {
	to   Output
	text string
}

// NewBoard starts a view on out, which must be closed. What the script prints goes to printed.
func NewBoard(out, printed Output) *Board {
	b := &Board{out: out, printed: printed, done: make(chan struct{})}
	b.returned = sync.NewCond(&b.mu)
	if out.Live {
		go b.animate()
	}
	return b
}

// Print shows a line of the script's, which may quote an agent.
func (b *Board) Print(text string) {
	if len(text) > maxPrinted {
		text = text[:maxPrinted] + " [cut]"
	}
	b.say(b.printed, printable.String(text))
}

// Warn shows a warning.
func (b *Board) Warn(text string) {
	b.say(b.out, b.out.Paint(Yellow, "warning:")+" "+indented(text))
}

// indented keeps the later lines of a text from passing for the program's own.
func indented(text string) string {
	return strings.ReplaceAll(printable.String(text[:min(len(text), maxPrinted)]), "\n", "\n  ")
}

// Say shows a line of the program's own.
func (b *Board) Say(text string) { b.say(b.out, b.out.Paint(Yellow, text)) }

func (b *Board) say(to Output, line string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.write(to, line+"\n")
}

// Abandon says a last line, unless the output is stalled.
func (b *Board) Abandon(text string) {
	briefly(func() {
		b.Close()
		b.Say(text)
	})
}

// Close ends the view, and leaves the cursor on an empty line.
func (b *Board) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		b.closed = true
		close(b.done)
		b.takeBack()
		b.erase()
	}
}

// write puts whole lines where the rows were. The next frame draws those again.
func (b *Board) write(to Output, lines string) {
	for b.borrower != nil && b.heldBytes > maxHeld {
		b.returned.Wait()
	}
	switch {
	case lines == "":
	case b.borrower != nil && to.Live:
		b.held, b.heldBytes = append(b.held, heldText{to, lines}), b.heldBytes+len(lines)
	default:
		b.erase()
		_, _ = io.WriteString(to, lines) // The runs go on, and are logged, without their view.
	}
}

func (b *Board) erase() {
	if b.drawn {
		_, _ = io.WriteString(b.out, eraseBelow)
	}
	b.drawn = false
}

func (b *Board) takeBack() {
	if b.borrower != nil && b.out.Live {
		_, _ = io.WriteString(b.out, "\r\n") // The agent may have left the cursor on a line worth keeping.
	}
	held := b.held
	b.borrower, b.held, b.heldBytes = nil, nil, 0
	for _, h := range held {
		b.write(h.to, h.text)
	}
	b.returned.Broadcast()
}

func (b *Board) animate() {
	frames := time.NewTicker(frameTime)
	defer frames.Stop()
	for {
		select {
		case <-b.done:
			return
		case now := <-frames.C:
			b.mu.Lock()
			b.draw(now)
			b.mu.Unlock()
		}
	}
}

func (b *Board) draw(now time.Time) {
	if b.closed || b.borrower != nil || len(b.rows) == 0 {
		b.erase()
		return
	}
	columns, height := b.size()
	shown, room := b.rows, max(height-1, 1)
	if len(shown) > room {
		shown = shown[:room-1]
	}
	labelWidth := 0
	for _, row := range shown {
		labelWidth = max(labelWidth, min(len([]rune(row.label)), max(columns/3, 4)))
	}
	var lines []string
	for _, row := range shown {
		lines = append(lines, row.render(now, labelWidth, columns-1))
	}
	if hidden := len(b.rows) - len(shown); hidden > 0 {
		lines = append(lines, fit(b.out, columns-1, piece{Dim, fmt.Sprintf("… and %d more", hidden)}))
	}
	// Each row is written over the old one, since erasing them all first would flicker.
	frame := "\r" + wrapOff + "\x1b[K" + strings.Join(lines, "\r\n\x1b[K") + "\x1b[J" + wrapOn + "\r"
	if len(lines) > 1 {
		frame += fmt.Sprintf("\x1b[%dA", len(lines)-1)
	}
	_, _ = io.WriteString(b.out, frame)
	b.drawn = true
}

func (b *Board) size() (columns, rows int) {
	if file, ok := b.out.Writer.(*os.File); ok {
		if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 && rows > 0 {
			return columns, rows
		}
	}
	return 80, 24
}

func (b *Board) remove(row *Row) {
	b.rows = slices.DeleteFunc(b.rows, func(other *Row) bool { return other == row })
	if b.borrower == row {
		b.takeBack()
	}
}

// briefly waits for something that may be stuck behind a stalled terminal, but not for long.
func briefly(do func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		do()
	}()
	select {
	case <-done:
	case <-time.After(frameTime):
	}
}
