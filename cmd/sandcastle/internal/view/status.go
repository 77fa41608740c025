package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
)

// status is where a run stands, in one line.
type status struct {
	began                    time.Time
	phase                    event.Phase
	iteration, maxIterations int
	usage                    event.Usage
}

var phaseNames = map[event.Phase]string{
	"":                  "Checking",
	event.PhaseWorktree: "Preparing the worktree",
	event.PhaseCopy:     "Copying",
	event.PhaseHook:     "Running hooks",
	event.PhaseSandbox:  "Starting the sandbox",
	event.PhaseSync:     "Syncing",
	event.PhasePrompt:   "Expanding the prompt",
	event.PhaseAgent:    "Agent working",
	event.PhaseCollect:  "Collecting commits",
	event.PhaseWait:     "Waiting to retry",
	event.PhaseCleanUp:  "Cleaning up",
	event.PhaseCheck:    "Running the check",
	event.PhaseMend:     "Going back to the agent",
	event.PhaseMerge:    "Merging",
}

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

func (s *status) update(e event.Event) {
	s.iteration = e.Iteration
	switch e.Kind {
	case event.KindStart:
		s.maxIterations = e.Start.MaxIterations
	case event.KindPhase:
		s.phase = e.Phase
	case event.KindUsage:
		s.usage = s.usage.Plus(*e.Usage)
	}
}

func (s *status) render(out Output, now time.Time) string {
	elapsed := now.Sub(s.began)
	var facts []string
	if s.iteration > 0 {
		facts = append(facts, fmt.Sprintf("iteration %d/%d", s.iteration, max(s.iteration, s.maxIterations)))
	}
	facts = append(append(facts, elapsed.Truncate(time.Second).String()), spending(s.usage)...)
	frame := spinner[int(elapsed/frameTime)%len(spinner)]
	return out.Paint(Cyan, string(frame)) + " " + phaseNames[s.phase] + out.Paint(Dim, " · "+strings.Join(facts, " · "))
}

func spending(usage event.Usage) []string {
	var facts []string
	switch tokens := float64(usage.Tokens()); {
	case tokens >= 1e6:
		facts = append(facts, fmt.Sprintf("%.1fM tokens", tokens/1e6))
	case tokens >= 1e3:
		facts = append(facts, fmt.Sprintf("%.1fk tokens", tokens/1e3))
	case tokens > 0:
		facts = append(facts, fmt.Sprintf("%.0f tokens", tokens))
	}
	if usage.CostUSD != nil {
		facts = append(facts, fmt.Sprintf("$%.2f", *usage.CostUSD))
	}
	return facts
}
