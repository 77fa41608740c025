package view

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/diff"
	"github.com/sandcastle-go/sandcastle/core/report"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/shellword"
)

const reportHosts = 50

// reportPage is a report put into words, which each of the formats then lays out. All its
// text is printable.
type reportPage struct {
	ID, Into string
	// Tally counts the outcomes.
	Tally []reportTally
	Facts []string
	Tasks []reportTask
	// Notes are about the whole work: Alerts go above the tasks, and Notes below.
	Alerts, Notes []reportNote
}

type reportTally struct {
	Text string
	Tone tone
}

type reportTask struct {
	ID, Title, Outcome      string
	Tone                    tone
	Size, Check, Took, Cost string
	Risky                   bool
	Notes                   []reportNote
	// CheckOutput is what a failed check printed.
	CheckOutput string

	source report.Task
}

// reportNote is a label of ours, and text that may be anybody's.
type reportNote struct {
	Label, Text string
	Tone        tone
	// Code is set for a command or a path, and Link for a web address.
	Code, Link bool
}

// tone is how good a piece of news is.
type tone string

const (
	toneGood  tone = "good"
	toneWary  tone = "wary"
	toneBad   tone = "bad"
	toneQuiet tone = "quiet"
)

var (
	outcomeTones = map[core.Outcome]tone{
		core.OutcomeLanded: toneGood, core.OutcomeNoChange: toneGood, core.OutcomeFailed: toneBad, core.OutcomeCheckFailed: toneBad,
		core.OutcomeNotStarted: toneQuiet, core.OutcomeRunning: toneQuiet,
	}
	riskLabels = map[diff.RiskKind]string{
		diff.RiskTestsDeleted: "tests deleted", diff.RiskTestsSkipped: "tests skipped", diff.RiskCIChanged: "CI changed",
		diff.RiskLockFileChanged: "lock file changed", diff.RiskConflictResolved: "conflict", diff.RiskLeftovers: "not committed",
	}
)

func newReportPage(r *report.Report) reportPage {
	p := reportPage{ID: printable.String(r.WorkID), Into: printable.String(r.Into)}
	counts, risky, earlier := map[core.Outcome]int{}, 0, 0
	var seen []core.Outcome
	flags := MergeFlags{Into: r.Into}
	if at := slices.IndexFunc(r.Tasks, func(t report.Task) bool { return t.Check != nil }); at >= 0 {
		flags.Check = r.Tasks[at].Check.Command
	}
	for _, task := range r.Tasks {
		if task.Earlier && task.Done() && task.Tip == "" && task.Reason == "" {
			earlier++
			continue
		}
		if counts[task.Outcome]++; counts[task.Outcome] == 1 {
			seen = append(seen, task.Outcome)
		}
		risky += min(len(task.Risks), 1)
		task.Reason = ownReason(task.TaskResult, &r.WorkResult)
		p.Tasks = append(p.Tasks, newReportTask(task, flags))
	}
	slices.SortFunc(seen, func(a, b core.Outcome) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for _, outcome := range seen {
		p.Tally = append(p.Tally, reportTally{fmt.Sprintf("%d %s", counts[outcome], printable.String(string(outcome))), cmp.Or(outcomeTones[outcome], toneWary)})
	}
	if len(seen) == 0 {
		p.Tally = []reportTally{{"nothing to do", toneQuiet}}
	}
	if risky > 0 {
		p.Tally = append(p.Tally, reportTally{fmt.Sprintf("%d risky", risky), toneWary})
	}

	p.Facts = []string{"began " + r.StartedAt.Local().Format("Mon 2 Jan 15:04")}
	if !r.EndedAt.IsZero() {
		p.Facts = append(p.Facts, "took "+roughly(r.EndedAt.Sub(r.StartedAt)))
	} else if r.Status != core.StatusInterrupted {
		p.Facts = append(p.Facts, "still running")
	}
	p.Facts = append(append(p.Facts, count(r.Jobs, "worker")), spending(r.Usage())...)

	addNote(&p.Alerts, reportNote{Label: string(r.Status), Text: r.Error, Tone: toneBad})
	for _, warning := range r.Warnings {
		addNote(&p.Alerts, reportNote{Label: "warning", Text: warning, Tone: toneWary})
	}
	p.noteContacted(r.Tasks)
	p.noteWorks(r.Works)
	if earlier > 0 {
		addNote(&p.Notes, reportNote{Label: "earlier", Text: count(earlier, "task") + " had been done before"})
	}
	if r.PreviousWorkID != "" {
		addNote(&p.Notes, reportNote{Label: "previous", Text: "sandcastle report " + r.PreviousWorkID, Code: true})
	}
	return p
}

func (p *reportPage) noteWorks(works []report.Work) {
	const shown = 10
	var covered []string
	for _, work := range works {
		if covered = append(covered, work.WorkID+" "+string(work.Status)); work.Status == core.StatusRunning {
			addNote(&p.Notes, reportNote{Label: "stop", Text: "sandcastle stop " + work.WorkID, Code: true})
		}
	}
	if len(works) > 1 {
		addNote(&p.Notes, reportNote{Label: "covers", Text: lastLines(strings.Join(covered, "\n"), shown), Code: true})
	}
}

// noteContacted names each host once, since most tasks contact the same.
func (p *reportPage) noteContacted(tasks []report.Task) {
	contacted := map[string]bool{}
	for _, task := range tasks {
		for _, host := range task.Hosts {
			if !host.Refused {
				contacted[strings.TrimSuffix(host.Address, ":443")] = true
			}
		}
	}
	addNote(&p.Notes, reportNote{Label: "contacted", Text: strings.Join(someHosts(slices.Sorted(maps.Keys(contacted))), ", "), Code: true})
}

func someHosts(all []string) []string { return firstOf(all, reportHosts, "--json") }

func (p reportPage) tally() string {
	var texts []string
	for _, t := range p.Tally {
		texts = append(texts, t.Text)
	}
	return strings.Join(texts, ", ")
}

var webAddress = regexp.MustCompile(`^https?://[\w.~:/?#@!$&'*+,;=%-]+$`)

func addNote(notes *[]reportNote, note reportNote) {
	if note.Label, note.Text = printable.String(note.Label), printable.String(strings.TrimSpace(note.Text)); note.Text != "" {
		note.Link = note.Link && webAddress.MatchString(note.Text)
		*notes = append(*notes, note)
	}
}

func newReportTask(task report.Task, flags MergeFlags) reportTask {
	t := reportTask{
		ID: printable.Line(task.ID, 255), Title: printable.Line(task.Title, 200), Outcome: printable.String(string(task.Outcome)),
		Tone: cmp.Or(outcomeTones[task.Outcome], toneWary), Risky: len(task.Risks) > 0, source: task,
	}
	if c := task.Change; c != nil {
		t.Size = fmt.Sprintf("%s +%d -%d", count(c.FileCount, "file"), c.Added, c.Deleted)
	}
	switch check := task.Check; {
	case check != nil && check.Passed:
		t.Check = "passed"
	case check != nil:
		t.Check, t.CheckOutput = "failed", printable.String(strings.TrimRight(check.Output, "\r\n"))
	case task.Outcome == core.OutcomeLanded && !task.EndedAt.IsZero():
		t.Check = "none"
	}
	var took time.Duration
	for _, attempt := range task.Attempts {
		took += attempt.EndedAt.Sub(attempt.StartedAt)
	}
	if len(task.Attempts) > 0 {
		t.Took = roughly(took)
	}
	t.Cost = cost(task.Usage)
	t.annotate(flags)
	return t
}

func (t *reportTask) annotate(flags MergeFlags) {
	task := t.source
	for _, risk := range task.Risks {
		text := strings.Join(risk.Details, "\n")
		if risk.Kind == diff.RiskConflictResolved {
			text = "a model has resolved it"
		}
		addNote(&t.Notes, reportNote{Label: cmp.Or(riskLabels[risk.Kind], string(risk.Kind)), Text: text, Tone: toneWary, Code: len(risk.Details) > 0})
	}
	why := "why"
	if task.Outcome == core.OutcomeBlocked {
		why = "question"
	}
	addNote(&t.Notes, reportNote{Label: why, Text: task.Reason})
	for _, warning := range task.Warnings {
		addNote(&t.Notes, reportNote{Label: "warning", Text: warning, Tone: toneWary})
	}
	var refused []string
	for _, host := range task.Hosts {
		if host.Refused {
			refused = append(refused, refusedHost(host))
		}
	}
	addNote(&t.Notes, reportNote{Label: "refused", Text: strings.Join(someHosts(refused), "\n"), Tone: toneWary, Code: true})
	addNote(&t.Notes, reportNote{Label: "pull request", Text: task.PullRequestURL, Link: true})
	if task.Change != nil && (t.Risky || !task.Done()) {
		addNote(&t.Notes, reportNote{Label: "read", Text: fmt.Sprintf("git diff %.10s %.10s", task.Base, task.Tip), Code: true})
	}
	if !task.Done() && files.Exists(task.LogFilePath) {
		addNote(&t.Notes, reportNote{Label: "log", Text: task.LogFilePath, Code: true})
	}
	addNote(&t.Notes, reportNote{Label: "next", Text: stepForTask(task.TaskResult, flags), Code: true})
}

func stepForTask(task core.TaskResult, flags MergeFlags) string {
	switch {
	case task.Done() || task.Outcome == core.OutcomeRunning || task.Outcome == core.OutcomeNotStarted || task.Commit != "":
		return ""
	case task.Reason == cutOff || task.Worker > 0 && task.EndedAt.IsZero():
		return "sandcastle work   # with the same flags: it goes on from here"
	case task.Outcome == core.OutcomeHeld:
		return mergeStep(&core.Result{Branch: task.Branch, Merge: core.MergeHeld, NeedsGitMerge: task.NeedsGitMerge}, flags)
	}
	return retryStep(task.ID)
}

func retryStep(id string) string {
	if strings.HasPrefix(id, "-") {
		return "sandcastle retry --note '…' -- " + shellword.Quote(id)
	}
	return "sandcastle retry " + shellword.Quote(id) + " --note '…'"
}

// notesWithOutput has an excerpt of a failed check's output after the reason.
func (t reportTask) notesWithOutput(lines int) []reportNote {
	if t.CheckOutput == "" {
		return t.Notes
	}
	at := slices.IndexFunc(t.Notes, func(n reportNote) bool { return n.Label == "why" }) + 1
	return slices.Insert(slices.Clone(t.Notes), at, reportNote{Label: "output", Text: excerpt(t.CheckOutput, lines), Code: true})
}

// failureStarts begin the account of a failure, for test runners whose last lines do not
// name it: those of Go, unittest, TAP and Jest.
var failureStarts = []string{"--- FAIL", "panic: ", "FAIL: ", "not ok ", "● "}

// excerpt is n lines from the first failure on, or else the last n.
func excerpt(output string, n int) string {
	lines := strings.Split(output, "\n")
	first := slices.IndexFunc(lines, func(line string) bool {
		return slices.ContainsFunc(failureStarts, func(start string) bool { return strings.HasPrefix(strings.TrimSpace(line), start) })
	})
	if first < 0 || first+n >= len(lines) {
		return lastLines(output, n)
	}
	return lastLines(strings.Join(lines[:first+n], "\n"), n) + "\n…"
}

func lastLines(text string, n int) string {
	if lines := strings.Split(text, "\n"); len(lines) > n {
		return "…\n" + strings.Join(lines[len(lines)-n:], "\n")
	}
	return text
}
