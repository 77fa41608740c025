package view

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/pipeline"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

const (
	maxLabel    = 60
	maxActivity = 400
)

// Row is one run on a [Board], whose lock guards it.
type Row struct {
	board *Board
	label string

	status status
	// activity is the last thing that the agent said or did, and midLine is set if it may go on.
	activity string
	midLine  bool

	printer *event.Printer
	pending bytes.Buffer // printed, but not yet a whole line
}

// Watch adds a row.
func (b *Board) Watch(label string) pipeline.Watcher {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := &Row{board: b, label: printable.Line(label, maxLabel), status: status{began: time.Now()}}
	r.printer = event.NewPrinter(&r.pending)
	b.rows = append(b.rows, r)
	return r
}

// Show shows an event.
func (r *Row) Show(e event.Event) {
	b := r.board
	b.mu.Lock()
	defer b.mu.Unlock()
	r.status.update(e)
	if e.Kind == event.KindPhase {
		if !slices.Contains(b.rows, r) {
			b.rows = append(b.rows, r)
		}
		if b.borrower == r {
			b.takeBack()
		}
	}
	switch {
	case e.Kind == event.KindEnd: // End says it better.
	case !b.out.Live:
		_ = r.printer.Print(e) // A buffer takes all.
		r.flush(r.pending.Len() >= lineLength)
	case e.Kind == event.KindWarning:
		r.write(b.out.Paint(Yellow, "warning:") + " " + indented(e.Text) + "\n")
	default:
		r.note(e)
	}
	if e.Kind == event.KindPhase && e.Phase == event.PhaseTerminal {
		b.erase()
		b.borrower = r
	}
}

func (r *Row) note(e event.Event) {
	switch e.Kind {
	case event.KindText:
		for line := range strings.Lines(e.Text) {
			if !r.midLine && strings.TrimSpace(line) != "" {
				r.activity = ""
			}
			r.activity += line[:min(len(line), max(maxActivity-len(r.activity), 0))]
			r.midLine = !strings.HasSuffix(line, "\n") && (r.midLine || strings.TrimSpace(line) != "")
		}
	case event.KindToolCall:
		r.activity, r.midLine = e.Tool.Name+": "+printable.Line(e.Tool.Input, maxActivity), false
	case event.KindPhase, event.KindNotice:
		r.activity, r.midLine = printable.Line(e.Text, maxActivity), false
	}
}

// flush writes the whole lines that are pending, or else all.
func (r *Row) flush(all bool) {
	if all {
		_ = r.printer.EndLine()
	}
	r.write(string(r.pending.Next(bytes.LastIndexByte(r.pending.Bytes(), '\n') + 1)))
}

func (r *Row) write(lines string) {
	var labelled strings.Builder
	prefix := r.board.out.Paint(Dim, "["+r.label+"]") + " "
	for line := range strings.Lines(lines) {
		labelled.WriteString(prefix)
		labelled.WriteString(line)
	}
	if labelled.Len() > 0 {
		r.board.write(r.board.out, labelled.String())
	}
}

// Rest takes the row off the board, until its next phase.
func (r *Row) Rest() {
	r.board.mu.Lock()
	defer r.board.mu.Unlock()
	r.board.remove(r)
	r.flush(true)
}

// End puts a line in the row's place.
func (r *Row) End(result *core.Result) {
	r.Rest()
	r.board.mu.Lock()
	defer r.board.mu.Unlock()
	out := r.board.out
	style, verdict := verdictOf(result)
	facts := append([]string{roughly(time.Since(r.status.began))}, spending(result.Usage())...)
	r.write(out.headline(style, verdict, whereabouts(result), facts))
}

func (r *Row) render(now time.Time, labelWidth, width int) string {
	facts := r.status.facts(now)
	if activity := cell(r.activity, maxActivity); activity != "" {
		facts = append(facts, activity)
	}
	return fit(r.board.out, width,
		piece{Cyan, r.status.spinner(now)},
		piece{Plain, fmt.Sprintf(" %-*.*s  %s", labelWidth, labelWidth, r.label, cmp.Or(phaseNames[r.status.phase], "Running a command"))},
		piece{Dim, " · " + strings.Join(facts, " · ")})
}

type piece struct {
	style Style
	text  string
}

// fit paints as much of the pieces as has room. With wide characters that is too much,
// and the terminal cuts the rest.
func fit(out Output, width int, pieces ...piece) (line string) {
	for _, p := range pieces {
		text := []rune(p.text)
		text = text[:min(len(text), max(width, 0))]
		line, width = line+out.Paint(p.style, string(text)), width-len(text)
	}
	return line
}
