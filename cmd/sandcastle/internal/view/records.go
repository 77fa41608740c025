package view

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/diff"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// Runs prints a table of runs, without the columns that are empty.
func Runs(out Output, runs []core.RunRecord, all bool, now time.Time) {
	if len(runs) == 0 && all {
		fmt.Fprintln(out, "There are no runs.")
		return
	} else if len(runs) == 0 {
		fmt.Fprintln(out, "Nothing is running. `sandcastle ps --all` lists the runs that have ended.")
		return
	}
	const widest = 50
	cell := func(text string) string { return strings.ReplaceAll(printable.Line(text, widest), "\t", " ") }
	rows := append(make([][]string, 0, len(runs)+1), []string{"ID", "STATUS", "AGE", "TIME", "COMMITS", "SPENT", "AGENT", "BRANCH", "NAME"})
	for _, run := range runs {
		spent := append([]string{""}, spending(run.Usage)...)
		agent := run.Agent
		if agent == "" && run.Kind != core.RunKindRun {
			agent = "(" + string(run.Kind) + ")"
		}
		rows = append(rows, []string{
			run.RunID, standing(run), between(run.StartedAt, now), between(run.StartedAt, endOf(run, now)), strconv.Itoa(run.CommitCount),
			spent[len(spent)-1], cell(agent), cell(branchOf(run)), cell(run.Name),
		})
	}
	printTable(out, rows)
}

// printTable is several times as fast as a tabwriter, which shows with thousands of rows.
func printTable(out io.Writer, rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows[1:] {
		for i, cell := range row {
			if cell != "" {
				widths[i] = max(widths[i], utf8.RuneCountInString(cell), len(rows[0][i]))
			}
		}
	}
	buffered := bufio.NewWriterSize(out, 64<<10)
	for _, row := range rows {
		owed := 0
		for i, cell := range row {
			if widths[i] > 0 {
				cell = cmp.Or(cell, "-")
				_, _ = buffered.WriteString(strings.Repeat(" ", owed))
				_, _ = buffered.WriteString(cell)
				owed = widths[i] + 2 - utf8.RuneCountInString(cell)
			}
		}
		_ = buffered.WriteByte('\n')
	}
	_ = buffered.Flush() // Nobody is there to read it.
}

func standing(run core.RunRecord) string {
	switch {
	case run.Discarded:
		return "discarded"
	case run.Status == core.StatusRunning && run.Phase != "":
		return "running (" + string(run.Phase) + ")"
	case run.Merge != "" && run.Merge != core.MergeNothing:
		return string(run.Status) + " (" + string(run.Merge) + ")"
	}
	return string(run.Status)
}

// endOf is zero if it is not known when the run's process died.
func endOf(run core.RunRecord, now time.Time) time.Time {
	switch run.Status {
	case core.StatusRunning:
		return now
	case core.StatusInterrupted:
		return time.Time{}
	}
	return run.EndedAt
}

func branchOf(run core.RunRecord) string {
	if run.Merge == core.MergeMerged || run.Merge == core.MergeNothing {
		return cmp.Or(run.TargetBranch, run.SourceBranch)
	}
	return run.SourceBranch
}

func labelled(out Output, label, text string) string {
	if text == "" {
		return ""
	}
	text = strings.ReplaceAll(printable.String(strings.TrimSpace(text)), "\n", "\n"+strings.Repeat(" ", 12))
	return fmt.Sprintf("  %s %s\n", out.Paint(Dim, fmt.Sprintf("%-9s", label)), text)
}

// SuggestResume adds to a summary how to go on with a run.
func SuggestResume(out Output, id string) {
	fmt.Fprint(out, labelled(out, "next", "sandcastle resume "+id+"   # go on with it"))
}

// Run says how a run stands, and what can be done with it.
func Run(out Output, run *core.RunDetails, now time.Time) {
	result := run.Result
	row := func(label, text string) { fmt.Fprint(out, labelled(out, label, text)) }
	fmt.Fprintf(out, "Run %s: %s\n", run.RunID, standing(run.RunRecord))
	row("name", run.Name)
	row("agent", run.Agent)
	row("sandbox", run.Sandbox)
	row("strategy", string(run.Strategy))
	row("branch", result.Branch)
	if run.TargetBranch != result.Branch {
		row("target", run.TargetBranch)
	}
	row("started", run.StartedAt.Format("2006-01-02 15:04:05"))
	var facts []string
	if end := endOf(run.RunRecord, now); !end.IsZero() {
		facts = append(facts, roughly(end.Sub(run.StartedAt)))
	}
	row("spent", strings.Join(slices.Concat(facts, []string{count(run.IterationCount, "iteration")}, spending(run.Usage)), ", "))
	if n := len(result.Commits); n > 0 {
		row("commits", fmt.Sprintf("%d, up to %.10s", n, result.Commits[n-1].SHA))
	}
	if check := result.Check; check != nil {
		row("check", cmp.Or(check.Reason, "passed: "+check.Command))
	}
	row("why", result.MergeReason)
	if run.MergedSince {
		row("since", "merged into "+run.TargetBranch)
	}
	row("error", result.Error)
	row("output", string(result.Output))
	if n := len(result.Iterations); n > 0 {
		row("session", result.Iterations[n-1].SessionID)
	}
	row("worktree", result.PreservedWorktreePath)
	for _, ref := range result.SavedRefs {
		row("saved", ref)
	}
	row("log", result.LogFilePath)

	if run.Discarded {
		return
	}
	hasWork := len(result.Commits) > 0 || result.PreservedWorktreePath != ""
	if hasWork {
		row("next", "sandcastle diff "+run.RunID+"   # read the change")
	}
	if run.Status == core.StatusRunning {
		row("next", "sandcastle logs -f "+run.RunID+"   # follow it")
		return
	}
	if run.Resumable {
		SuggestResume(out, run.RunID)
	}
	if !run.Resumable && wasTask(run.RunRecord) {
		row("next", "sandcastle work   # go on with its task")
	}
	if result.Unmerged() && len(result.Commits) > 0 && !run.MergedSince {
		row("next", mergeStep(result, MergeFlags{Into: run.TargetBranch}))
	}
	if hasWork && result.Merge != core.MergeMerged && !run.MergedSince {
		row("next", "sandcastle discard "+run.RunID+"   # drop its work")
	}
}

func wasTask(run core.RunRecord) bool {
	return run.Status != core.StatusCompleted && run.Merge == "" && strings.HasPrefix(run.SourceBranch, "sandcastle/task/")
}

// DiffStat prints each changed file's counts.
func DiffStat(out Output, diff *core.RunDiff) {
	added, deleted := 0, 0
	for _, file := range diff.Files {
		counts := fmt.Sprintf("+%d -%d", file.Added, file.Deleted)
		if file.Binary {
			counts = "binary"
		}
		added, deleted = added+file.Added, deleted+file.Deleted
		fmt.Fprintf(out, "%-12s %s\n", counts, printable.Line(fileName(file), 8192))
	}
	note := ""
	if diff.Uncommitted {
		note = ", with what is uncommitted"
	}
	fmt.Fprintf(out, "%s changed, +%d -%d%s\n", count(len(diff.Files), "file"), added, deleted, note)
}

func fileName(file diff.File) string {
	if file.OldPath != "" {
		return file.OldPath + " → " + file.Path
	}
	return file.Path
}

// Patch shows what write produces: byte for byte, unless that could act on a terminal.
func Patch(out Output, write func(io.Writer) error) error {
	if !out.terminal {
		return write(out)
	}
	from, to := io.Pipe()
	defer from.Close()
	go func() { to.CloseWithError(write(to)) }()
	styles := map[byte]Style{'+': Green, '-': Red, '@': Cyan}
	lines, style, fresh := bufio.NewReaderSize(from, 64<<10), Plain, true
	for {
		line, more, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if fresh {
			if style = Plain; len(line) > 0 {
				style = styles[line[0]]
			}
		}
		text := out.Paint(style, printable.String(string(line)))
		if fresh = !more; fresh {
			text += "\n"
		}
		if _, err := io.WriteString(out, text); err != nil {
			return err
		}
	}
}

// Cleanup says what was removed, and what was kept.
func Cleanup(out Output, done *core.Cleanup, dryRun bool) {
	verb, old := "Removed", map[core.LeftoverKind]int{}
	if dryRun {
		verb = "Would remove"
	}
	describe := func(left core.Leftover) string {
		text := fmt.Sprintf("the %s %s", left.Kind, left.Name)
		if left.RunID != "" && !strings.Contains(left.Name, left.RunID) {
			text += " of run " + left.RunID
		}
		return text
	}
	for _, left := range done.Removed {
		switch text := describe(left); {
		case left.Kind == core.LeftoverRecord || left.Kind == core.LeftoverReport:
			old[left.Kind]++
		case left.Commit == "":
			fmt.Fprintln(out, verb, printable.String(text))
		case left.Kind == core.LeftoverWorktree:
			fmt.Fprintf(out, "%s %s (its edits are in %.12s)\n", verb, printable.String(text), left.Commit)
		default:
			fmt.Fprintf(out, "%s %s (at %.12s)\n", verb, printable.String(text), left.Commit)
		}
	}
	if n := old[core.LeftoverRecord]; n > 0 {
		fmt.Fprintln(out, verb, "the records and logs of", count(n, "old run"))
	}
	if n := old[core.LeftoverReport]; n > 0 {
		fmt.Fprintln(out, verb, "the reports and logs of", count(n, "old work"))
	}
	if len(done.Removed) == 0 {
		fmt.Fprintln(out, "There is nothing to remove.")
	}
	for _, left := range done.Kept {
		fmt.Fprintln(out, out.Paint(Yellow, "Kept"), printable.String(describe(left)+": "+left.Reason))
	}
}
