package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/printable"
)

var outcomes = []Outcome{
	OutcomeLanded, OutcomeNoChange, OutcomeCheckFailed, OutcomeConflict, OutcomeHeld, OutcomeRejected, OutcomeBlocked, OutcomeFailed, OutcomeNotStarted,
}

// headline is the whole result in one line.
func (w *WorkResult) headline() string {
	counts, earlier := map[Outcome]int{}, 0
	for _, task := range w.Tasks {
		if task.Done() && task.Earlier {
			earlier++
		} else {
			counts[task.Outcome]++
		}
	}
	var parts []string
	for _, outcome := range outcomes {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
		}
	}
	if earlier > 0 {
		parts = append(parts, fmt.Sprintf("%d done earlier", earlier))
	}
	if len(parts) == 0 {
		parts = []string{"no tasks"}
	}
	if cost := w.Usage().CostUSD; cost != nil {
		parts = append(parts, fmt.Sprintf("$%.2f", *cost))
	}
	line := fmt.Sprintf("sandcastle work %s: %s", w.Status, strings.Join(parts, ", "))
	if w.Error != "" {
		line += "; " + strings.Join(strings.Fields(w.Error), " ")
	}
	return printable.Line(line, 500)
}

func (t TaskResult) summary() string {
	parts := slices.DeleteFunc([]string{string(t.Outcome) + " " + t.ID, t.Title, t.Reason, t.PullRequestURL}, func(part string) bool { return part == "" })
	return strings.Join(strings.Fields(strings.Join(parts, " · ")), " ")
}
