package view

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
)

const (
	frameTime = 100 * time.Millisecond
	// An unfinished line of the agent's is shown once it has rested or grown this much.
	lineRest   = 400 * time.Millisecond
	lineLength = 16 << 10

	eraseLine = "\r\x1b[K"
	// With wrapping off the terminal cuts the status to its width, whatever that
	// is, and the status stays one row that can be erased.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// Progress shows a run's events as lines, and on a terminal keeps a status line
// below them.
type Progress struct {
	out   Output
	runID atomic.Pointer[string]
	done  chan struct{}

	mu      sync.Mutex
	printer *event.Printer
	pending bytes.Buffer // printed, but not yet shown
	rested  time.Time
	status  status
	closed  bool
}

// NewProgress starts a view, which must be closed.
func NewProgress(out Output) *Progress {
	p := &Progress{out: out, done: make(chan struct{}), status: status{began: time.Now()}}
	p.runID.Store(new(""))
	if !out.Live {
		p.printer = event.NewPrinter(out)
		return p
	}
	p.printer = event.NewPrinter(&p.pending)
	go p.animate()
	return p
}

// RunID is the id of the run, once it has one.
func (p *Progress) RunID() string { return *p.runID.Load() }

// Show shows an event.
func (p *Progress) Show(e event.Event) {
	if e.Kind == event.KindStart {
		p.runID.Store(&e.RunID)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out.Live && p.status.phase == event.PhaseTerminal && e.Kind == event.KindPhase {
		_, _ = io.WriteString(p.out, "\r\n") // The agent may have left the cursor on a line worth keeping.
	}
	p.status.update(e)
	if e.Kind == event.KindEnd || e.Kind == event.KindNetwork && p.status.phase == event.PhaseTerminal {
		return // The summary says it better.
	}
	words := p.pending.Len()
	_ = p.printer.Print(e) // The run goes on, and is logged, without its view.
	switch {
	case !p.out.Live:
	case e.Phase == event.PhaseTerminal:
		_, _ = io.WriteString(p.out, eraseLine+p.takeAll())
	case e.Kind == event.KindText && p.pending.Len() < lineLength:
		p.rested = time.Now().Add(lineRest)
		p.draw(string(p.pending.Next(bytes.LastIndexByte(p.pending.Bytes(), '\n') + 1)))
	case e.Kind == event.KindText:
		p.draw(p.takeAll())
	case p.pending.Len() > words:
		p.draw(string(p.pending.Next(words)) + p.out.Paint(styles[e.Kind], p.takeAll()))
	}
}

var styles = map[event.Kind]Style{
	event.KindStart: Dim, event.KindPhase: Dim, event.KindSession: Dim, event.KindNotice: Dim, event.KindCommits: Dim, event.KindSync: Dim,
	event.KindToolCall: Cyan, event.KindToolResult: Yellow, event.KindWarning: Yellow, event.KindNetwork: Yellow,
}

// takeAll returns what is pending, as whole lines.
func (p *Progress) takeAll() string {
	_ = p.printer.EndLine()
	return string(p.pending.Next(p.pending.Len()))
}

// Say shows a line of the program's own.
func (p *Progress) Say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	if text = p.takeAll() + p.out.Paint(Yellow, text) + "\n"; p.out.Live {
		p.draw(text)
	} else {
		_, _ = io.WriteString(p.out, text)
	}
}

// Abandon says a last line, unless the output is stalled.
func (p *Progress) Abandon(text string) {
	briefly(func() {
		p.Say(text)
		p.Close()
	})
}

// Close ends the view, and leaves the cursor on an empty line.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	p.closed = true
	close(p.done)
	if rest := p.takeAll(); p.out.Live {
		_, _ = io.WriteString(p.out, eraseLine+rest)
	}
}

func (p *Progress) animate() {
	frames := time.NewTicker(frameTime)
	defer frames.Stop()
	for {
		select {
		case <-p.done:
			return
		case now := <-frames.C:
			p.mu.Lock()
			lines := ""
			if now.After(p.rested) {
				lines = p.takeAll()
			}
			p.draw(lines)
			p.mu.Unlock()
		}
	}
}

// draw puts lines where the status was, and the status below them.
func (p *Progress) draw(lines string) {
	if p.status.phase == event.PhaseTerminal { // The screen is the agent's.
		_, _ = io.WriteString(p.out, lines)
	} else if !p.closed {
		_, _ = io.WriteString(p.out, eraseLine+lines+wrapOff+p.status.render(p.out, time.Now())+wrapOn)
	}
}
