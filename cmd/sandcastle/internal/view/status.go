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
	return out.Paint(Cyan, s.spinner(now)) + " " + phaseNames[s.phase] + out.Paint(Dim, " · "+strings.Join(s.facts(now), " · "))
}

func (s *status) spinner(now time.Time) string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return string(frames[int(max(now.Sub(s.began), 0)/frameTime)%len(frames)])
}

// facts count iterations only where there is a number of them to go, which a chat has not.
func (s *status) facts(now time.Time) (facts []string) {
	if s.maxIterations > 1 && s.iteration > 0 {
		facts = append(facts, fmt.Sprintf("iteration %d/%d", s.iteration, max(s.iteration, s.maxIterations)))
	}
	return append(append(facts, now.Sub(s.began).Truncate(time.Second).String()), spending(s.usage)...)
}
