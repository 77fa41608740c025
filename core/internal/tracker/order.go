package tracker

import (
	"fmt"
	"strings"
)

// maxNamed is how many tasks a reason names, so that a long cycle costs no more than a chain.
const maxNamed = 20

// order gives a State to each task that is not done. An obstacle says what is wrong
// with a dependency that is not among the tasks.
func order(tasks []Task, obstacles map[string]string) {
	g := graph{tasks: map[string]*Task{}, obstacles: obstacles, depth: map[string]int{}}
	for i := range tasks {
		g.tasks[tasks[i].ID] = &tasks[i]
	}
	for i := range tasks {
		g.visit(&tasks[i])
	}
}

type graph struct {
	tasks     map[string]*Task
	obstacles map[string]string
	// path leads to the task in hand, and depth is where on it each task is.
	path  []string
	depth map[string]int
}

func (g *graph) visit(task *Task) {
	if task.State != "" {
		return
	}
	if depth, onPath := g.depth[task.ID]; onPath {
		g.breakCycle(g.path[depth:])
		return
	}
	g.depth[task.ID], g.path = len(g.path), append(g.path, task.ID)
	defer func() { g.path = g.path[:len(g.path)-1] }()

	if task.problem != "" {
		stick(task, task.problem)
	}
	for _, id := range task.DependsOn {
		other, obstacle := g.tasks[id], g.obstacles[id]
		if other != nil {
			if g.visit(other); other.State == Stuck {
				obstacle = "is stuck"
			}
		}
		if obstacle != "" {
			stick(task, fmt.Sprintf("it depends on %.80q, which %s", id, obstacle))
		}
		if obstacle != "" || other != nil && other.State != Done {
			task.WaitsFor = append(task.WaitsFor, id)
		}
	}
	switch {
	case task.State == Stuck:
	case len(task.WaitsFor) > 0:
		task.State, task.Reason = Waiting, "it waits for "+named(task.WaitsFor, ", ")
	default:
		task.State = Ready
	}
}

func (g *graph) breakCycle(cycle []string) {
	reason := "its dependencies form a cycle: " + named(cycle, " → ") + " → " + cycle[0]
	// Those before them are stuck in their turn.
	for _, id := range cycle[max(0, len(cycle)-maxNamed):] {
		stick(g.tasks[id], reason)
	}
}

// stick keeps the first reason.
func stick(task *Task, reason string) {
	if task.State != Stuck {
		task.State, task.Reason = Stuck, reason
	}
}

func named(ids []string, separator string) string {
	if len(ids) > maxNamed {
		return fmt.Sprintf("%s%s%d more", strings.Join(ids[:maxNamed], separator), separator, len(ids)-maxNamed)
	}
	return strings.Join(ids, separator)
}
