package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/report"
)

// timeline has a lane for each worker that had a task, and more where two works ran at once.
type timeline struct {
	Lanes []lane
	Ticks []tick
}

type lane struct {
	Worker int
	Bars   []bar
	// free is when its last bar ends.
	free time.Time
}

// extent is in percent of what it is within.
type extent struct{ Left, Width string }

type bar struct {
	extent
	// Card is the task's place on the page.
	Card              int
	ID, Outcome, Took string
	Tone              tone
	Segments          []segment
}

type segment struct {
	extent
	Activity string
}

type tick struct{ Left, Label string }

// activities has the phases that are not set-up or clean-up.
var activities = map[event.Phase]string{
	event.PhaseAgent: "agent", event.PhaseMend: "agent", event.PhaseWait: "wait", event.PhaseMerge: "merge", event.PhaseCheck: "check",
}

// period is a stretch of time that positions are relative to.
type period struct{ from, to time.Time }

func (p period) share(t time.Time) float64 {
	return min(max(100*float64(t.Sub(p.from))/float64(max(p.to.Sub(p.from), 1)), 0), 100)
}

func (p period) place(from, to time.Time) extent {
	return extent{fmt.Sprintf("%.3f", p.share(from)), fmt.Sprintf("%.3f", max(p.share(to)-p.share(from), 0))}
}

// stint is an attempt at the task on a card.
type stint struct {
	report.Attempt
	card int
}

func newTimeline(tasks []reportTask) (t timeline) {
	var stints []stint
	for card, task := range tasks {
		for _, attempt := range task.source.Attempts {
			stints = append(stints, stint{attempt, card})
		}
	}
	if len(stints) == 0 {
		return t
	}
	slices.SortStableFunc(stints, func(a, b stint) int { return a.StartedAt.Compare(b.StartedAt) })
	whole := period{stints[0].StartedAt, slices.MaxFunc(stints, func(a, b stint) int { return a.EndedAt.Compare(b.EndedAt) }).EndedAt}
	for _, s := range stints {
		at := slices.IndexFunc(t.Lanes, func(l lane) bool { return l.Worker == s.Worker && !l.free.After(s.StartedAt) })
		if at < 0 {
			at, t.Lanes = len(t.Lanes), append(t.Lanes, lane{Worker: s.Worker})
		}
		t.Lanes[at].Bars, t.Lanes[at].free = append(t.Lanes[at].Bars, s.bar(tasks[s.card], whole)), s.EndedAt
	}
	slices.SortStableFunc(t.Lanes, func(a, b lane) int { return a.Worker - b.Worker })
	t.Ticks = whole.ticks()
	return t
}

func (s stint) bar(task reportTask, whole period) bar {
	own := period{s.StartedAt, s.EndedAt}
	b := bar{
		extent: whole.place(own.from, own.to), Card: s.card, ID: task.ID,
		Outcome: string(s.Outcome), Took: roughly(own.to.Sub(own.from)), Tone: cmp.Or(outcomeTones[s.Outcome], toneWary),
	}
	for _, span := range task.source.Spans {
		if slices.Contains(s.RunIDs, span.RunID) {
			b.Segments = append(b.Segments, segment{own.place(span.StartedAt, span.EndedAt), cmp.Or(activities[span.Phase], "set-up")})
		}
	}
	return b
}

const maxTicks = 6

// ticks fall on round times of the local clock.
func (p period) ticks() (ticks []tick) {
	length, step := p.to.Sub(p.from), time.Second
	for _, seconds := range []time.Duration{2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 2 * 3600, 6 * 3600, 12 * 3600, 24 * 3600} {
		if length > maxTicks*step {
			step = seconds * time.Second
		}
	}
	step *= 1 + length/(maxTicks*step+1)
	layout := "15:04"
	if step < time.Minute {
		layout = time.TimeOnly
	} else if length > 24*time.Hour {
		layout = "Mon 15:04"
	}
	_, seconds := p.from.Local().Zone()
	offset := time.Duration(seconds) * time.Second
	for t := p.from.Add(offset).Truncate(step).Add(step - offset); t.Before(p.to); t = t.Add(step) {
		ticks = append(ticks, tick{p.place(t, t).Left, t.Local().Format(layout)})
	}
	return ticks
}
