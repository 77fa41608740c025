package view

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/diff"
	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/report"
)

// reportOf has text in each place that an agent, a tracker or a repository can write to.
func reportOf(text string) *report.Report {
	began := time.Date(2030, 1, 31, 22, 0, 0, 0, time.Local)
	return &report.Report{
		WorkResult: core.WorkResult{WorkID: "1", Into: "main", Status: core.StatusFailed, Error: text, Warnings: []string{text}, StartedAt: began},
		Tasks: []report.Task{{
			TaskResult: core.TaskResult{
				ID: text, Title: text, URL: text, Outcome: core.OutcomeBlocked, Reason: text, Branch: text, Tip: "2", PullRequestURL: text,
				Check: &event.Check{Command: text, Output: text}, Warnings: []string{text}, Worker: 1, StartedAt: began, EndedAt: began.Add(time.Hour),
				Hosts: []event.Host{{Address: text}, {Address: text, Refused: true, AllowWith: text}},
			},
			Attempts: []report.Attempt{{Worker: 1, StartedAt: began, EndedAt: began.Add(time.Hour)}},
			Risks:    []diff.Risk{{Kind: diff.RiskTestsDeleted, Details: []string{text}}},
			Change:   &diff.Change{FileCount: 1, Files: []diff.File{{Path: text, OldPath: text, Diff: text}}},
		}},
	}
}

var markup = []string{
	"<u>MARK</u> \"'></pre></title><u>", "mailto:MARK", "[MARK](x) @MARK #1 *MARK*", "www.MARK.example :MARK:",
	"`` MARK ` | MARK |", "x\n```\n# MARK\n````\n\n! MARK", "\x1b[2JMARK\rMARK\u202e\x9b",
}

func TestTextStaysTextInTheTerminal(t *testing.T) {
	for _, text := range markup {
		var out strings.Builder
		ReportText(Output{Writer: &out}, reportOf(text))
		if got := out.String(); strings.ContainsAny(got, "\x1b\r\u202e\u009b") || strings.Count(got, "\n!") != 1 {
			t.Errorf("%q gave:\n%s", text, got)
		}
	}
}

// outsideCode drops fenced blocks and code spans, by CommonMark's rules for their ends.
func outsideCode(markdown string) (rest string) {
	ticks, block := regexp.MustCompile("`+"), ""
	for line := range strings.Lines(markdown) {
		switch bare := strings.TrimSpace(line); {
		case block != "" && strings.HasPrefix(line, "  "):
			if strings.HasPrefix(bare, block) && strings.Trim(bare, "`") == "" {
				block = ""
			}
			continue
		case strings.HasPrefix(line, "  ```"):
			block = bare
			continue
		}
		runs, kept := ticks.FindAllStringIndex(line, -1), 0
		for i := 0; i < len(runs); i++ {
			if n := slices.IndexFunc(runs[i+1:], func(r []int) bool { return r[1]-r[0] == runs[i][1]-runs[i][0] }); n >= 0 {
				rest += line[kept:runs[i][0]]
				i += n + 1
				kept = runs[i][1]
			}
		}
		rest += line[kept:]
	}
	return rest
}

func TestTextStaysTextInMarkdown(t *testing.T) {
	for _, text := range markup {
		var out strings.Builder
		ReportMarkdown(&out, reportOf(text))
		for line := range strings.Lines(out.String()) {
			if strings.HasPrefix(line, "|") && strings.Count(line, "|") != 8 {
				t.Errorf("%q broke the row %q", text, line)
			}
		}
		if got := out.String(); !strings.Contains(got, "MARK") || strings.Contains(outsideCode(got), "MARK") {
			t.Errorf("%q gave:\n%s", text, got)
		}
	}
}

func TestTextStaysTextInThePage(t *testing.T) {
	// shape has each element with the names of its attributes, and where it leads.
	shape := func(text string) (elements []string) {
		var out strings.Builder
		if err := ReportHTML(&out, reportOf(text)); err != nil {
			t.Fatal(err)
		}
		page, err := html.Parse(strings.NewReader(out.String()))
		if err != nil {
			t.Fatal(err)
		}
		for node := range page.Descendants() {
			for _, a := range append(node.Attr, html.Attribute{}) {
				if a.Key == "src" || a.Key == "href" && !strings.HasPrefix(a.Val, "#") {
					t.Errorf("%q gave %s=%q", text, a.Key, a.Val)
				}
				if node.Type == html.ElementNode {
					elements = append(elements, node.Data+" "+a.Key)
				}
			}
		}
		return elements
	}
	plain := shape("plain")
	for _, text := range markup {
		if got := shape(text); !slices.Equal(got, plain) {
			t.Errorf("%q changed the page's elements:\n%v\nwant\n%v", text, got, plain)
		}
	}
}

func TestTheTimelineIsToScale(t *testing.T) {
	at := func(hour, minute int) time.Time { return time.Date(2030, 1, 31, hour, minute, 0, 0, time.Local) }
	line := newTimeline([]reportTask{
		{source: report.Task{
			Attempts: []report.Attempt{{Worker: 2, RunIDs: []string{"r"}, StartedAt: at(2, 30), EndedAt: at(5, 30)}},
			Spans:    []report.Span{{RunID: "r", Phase: event.PhaseWait, StartedAt: at(4, 0), EndedAt: at(5, 30)}, {RunID: "another"}},
		}},
		{source: report.Task{Attempts: []report.Attempt{{Worker: 1, StartedAt: at(1, 30), EndedAt: at(3, 30)}, {Worker: 1, StartedAt: at(4, 0), EndedAt: at(5, 0)}}}},
		{source: report.Task{Attempts: []report.Attempt{{Worker: 2, StartedAt: at(3, 0), EndedAt: at(4, 0)}}}},
		{},
	})
	one, two := line.Lanes[0].Bars[0], line.Lanes[1].Bars[0]
	got := fmt.Sprint(len(line.Lanes), one.Card, one.extent, two.extent, two.Segments, line.Ticks)
	if want := "3 1 {0.000 50.000} {25.000 75.000} [{{50.000 50.000} wait}] [{12.500 02:00} {37.500 03:00} {62.500 04:00} {87.500 05:00}]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAFailedChecksExcerptNamesTheFailure(t *testing.T) {
	for output, want := range map[string]string{
		"a\nb\nc":                                "…\nb\nc",
		"a\n--- FAIL: TestA\n  why\nnoise\nFAIL": "…\n--- FAIL: TestA\n  why\n…",
		"panic: x\na\nb":                         "panic: x\na\n…",
		"a\nb\nnot ok 1":                         "…\nb\nnot ok 1",
	} {
		if got := excerpt(output, 2); got != want {
			t.Errorf("%q gave %q, want %q", output, got, want)
		}
	}
}
