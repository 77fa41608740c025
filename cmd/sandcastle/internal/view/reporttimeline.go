package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
)

// timeline has a lane for each worker that had a task.
type timeline struct {
	Lanes []lane
	Ticks []tick
}

type lane struct {
	Worker int
	Bars   []bar
}

// extent is in percent of what it is within.
type extent struct{ Left, Width string }

type bar struct {
	extent
	// Card is the task's place on the page.
	Card     int
	Task     reportTask
	Segments []segment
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

func newTimeline(tasks []reportTask) timeline {
	var whole period
	var worked []int
	for i, t := range tasks {
		if task := t.source; task.Worker > 0 && !task.StartedAt.IsZero() {
			if worked = append(worked, i); len(worked) == 1 || task.StartedAt.Before(whole.from) {
				whole.from = task.StartedAt
			}
			if end := lastSeen(task); end.After(whole.to) {
				whole.to = end
			}
		}
	}
	if len(worked) == 0 {
		return timeline{}
	}
	bars := map[int][]bar{}
	for _, i := range worked {
		task := tasks[i].source
		own := period{task.StartedAt, lastSeen(task)}
		b := bar{extent: whole.place(own.from, own.to), Card: i, Task: tasks[i]}
		for _, span := range task.Spans {
			b.Segments = append(b.Segments, segment{own.place(span.StartedAt, span.EndedAt), cmp.Or(activities[span.Phase], "set-up")})
		}
		bars[task.Worker] = append(bars[task.Worker], b)
	}
	t := timeline{Ticks: whole.ticks()}
	for _, worker := range slices.Sorted(maps.Keys(bars)) {
		t.Lanes = append(t.Lanes, lane{worker, bars[worker]})
	}
	return t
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
