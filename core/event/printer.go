package event

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// Printer writes a run's events as plain lines for a person. Its own lines start
// with the time, and the agent's words with a bar, so that an agent can neither
// pass for Sandcastle nor control a terminal. It is for one goroutine at a time.
type Printer struct {
	// Verbose adds tools' full input and their output.
	Verbose bool

	out    io.Writer
	buffer []byte
	// open is set while the agent's last line is unfinished.
	open bool
	// cut is set if the Printer has ended that line itself, so the agent need not.
	cut bool
	// session is the one last named, which each message of a chat would name again.
	session string
}

// NewPrinter returns a Printer that writes to out.
func NewPrinter(out io.Writer) *Printer { return &Printer{out: out} }

// Print writes one event, in one call of Write or none.
func (p *Printer) Print(e Event) error {
	if e.Kind == KindText {
		p.words(e.Text)
	} else if text := p.describe(e); text != "" {
		p.endLine()
		p.buffer = append(e.Time.AppendFormat(p.buffer, "15:04:05"), ' ')
		p.buffer = printable.Append(p.buffer, strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+indent))
		p.buffer = append(p.buffer, '\n')
	}
	return p.flush()
}

// EndLine ends the agent's last line, if it is unfinished.
func (p *Printer) EndLine() error {
	p.endLine()
	return p.flush()
}

func (p *Printer) endLine() {
	if p.open {
		p.buffer, p.open, p.cut = append(p.buffer, '\n'), false, true
	}
}

func (p *Printer) flush() (err error) {
	if len(p.buffer) > 0 {
		_, err = p.out.Write(p.buffer)
	}
	p.buffer = p.buffer[:0]
	return err
}

const (
	indent = "           "
	bar    = "| "
)

func (p *Printer) words(text string) {
	if p.cut {
		text, p.cut = strings.TrimPrefix(text, "\n"), false
	}
	for line := range strings.Lines(text) {
		if !p.open {
			p.buffer = append(p.buffer, bar...)
		}
		p.buffer = printable.Append(p.buffer, line)
		p.open = !strings.HasSuffix(line, "\n")
	}
}

func (p *Printer) describe(e Event) string {
	switch e.Kind {
	case KindStart:
		s := e.Start
		if s.Strategy == StrategyMerge {
			return fmt.Sprintf("run %s: merging %s into %s", e.RunID, s.SourceBranch, s.TargetBranch)
		}
		what := strings.TrimPrefix(s.Agent+" in "+cmp.Or(s.Sandbox, "a worktree"), " ")
		return fmt.Sprintf("run %s: %s, on %s (%s)", e.RunID, what, s.SourceBranch, s.Strategy)
	case KindPhase:
		if e.Text == "" && !p.Verbose {
			return ""
		}
		return strings.TrimSuffix(string(e.Phase)+": "+e.Text, ": ")
	case KindToolCall:
		if p.Verbose {
			return "tool " + e.Tool.Name + ": " + e.Tool.Input
		}
		return "tool " + e.Tool.Name + ": " + printable.Line(e.Tool.Input, 160)
	case KindToolResult:
		return p.describeResult(e.Tool)
	case KindSession:
		if e.Text == p.session {
			return ""
		}
		p.session = e.Text
		return "session " + e.Text
	case KindNotice:
		return "  " + e.Text
	case KindWarning:
		return "warning: " + e.Text
	case KindCommits:
		if len(e.Commits) == 1 {
			return fmt.Sprintf("collected the commit %.10s", e.Commits[0])
		}
		return fmt.Sprintf("collected %d commits, up to %.10s", len(e.Commits), e.Commits[len(e.Commits)-1])
	case KindSync:
		return p.describeSync(e.Sync)
	case KindCheck:
		return cmp.Or(e.Check.Reason, "the check passed")
	case KindNetwork:
		return p.describeHost(e.Host)
	case KindEnd:
		return p.describeEnd(e.End)
	}
	return ""
}

func (p *Printer) describeResult(tool *Tool) string {
	switch {
	case tool.Failed && p.Verbose:
		return "tool failed: " + tool.Output
	case tool.Failed:
		return "tool failed: " + printable.Line(tool.Output, 160)
	case p.Verbose:
		return "tool result: " + tool.Output
	}
	return ""
}

func (p *Printer) describeSync(sync *Sync) string {
	const megabyte = 1e6
	if sync.Bytes < megabyte && !p.Verbose {
		return ""
	}
	direction, more := "in", " so far"
	if sync.Out {
		direction = "out"
	}
	if sync.Done {
		more = ""
	}
	return fmt.Sprintf("sync %s: %.2f MB%s", direction, float64(sync.Bytes)/megabyte, more)
}

func (p *Printer) describeEnd(end *End) string {
	text := end.Status
	if end.Merge != "" {
		text += "; merge: " + end.Merge
	}
	if end.Error != "" && p.Verbose {
		text += "; " + end.Error
	}
	return text
}
