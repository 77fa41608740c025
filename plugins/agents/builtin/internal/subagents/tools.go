package subagents

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/suggest"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/packs"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

const (
	maxTasks     = 50
	maxGroups    = 20
	maxNameBytes = 100
)

// Kind is a kind of subagent. Its Body is its instructions.
type Kind = packs.Pack

// Files are where kinds are.
var Files = packs.Kind{Glob: "agents/*.md"}

var general = Kind{Name: "general", Description: "for any task, with all your tools"}

type startInput struct {
	Group string `json:"group" jsonschema:"a short name, by which the report comes"`
	Tasks []task `json:"tasks" jsonschema:"one for each subagent"`
}

type task struct {
	Prompt string `json:"prompt" jsonschema:"the task and all that it needs: a new subagent sees nothing of this conversation"`
	Agent  string `json:"agent,omitempty" jsonschema:"its kind; by default general"`
	Resume string `json:"resume,omitempty" jsonschema:"the id of an earlier subagent, to go on with its conversation"`
}

type cancelInput struct {
	Group string `json:"group"`
}

// Tools returns the tools that start and cancel groups.
func (c *Crew) Tools() []tools.Tool {
	start := tools.New("start_subagents", "Start a group of subagents, for large tasks that do not depend on each other. They share your files, "+
		"so give each its own to change. The call returns at once, and one report comes in a later turn, when all have ended: "+
		"to wait for it, end your turn. The kinds:"+packs.Menu(c.kinds), c.start)
	start.ChangesFiles = true
	return []tools.Tool{start, tools.New("cancel_subagents", "Stop a group of subagents. Its report still comes.", c.cancel)}
}

func (c *Crew) start(_ context.Context, in startInput) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case strings.TrimSpace(in.Group) == "" || len(in.Group) > maxNameBytes:
		return "", fmt.Errorf("a group needs a name, of at most %d bytes", maxNameBytes)
	case len(in.Tasks) == 0 || len(in.Tasks) > maxTasks:
		return "", fmt.Errorf("a group has from 1 to %d tasks: put more in another group", maxTasks)
	case c.started[in.Group] != nil:
		return "", fmt.Errorf("the group %q has yet to report: choose another name", in.Group)
	case len(c.started) == maxGroups:
		return "", fmt.Errorf("%d groups have yet to report: end your turn, and hear them first", maxGroups)
	}
	var jobs []job
	for i, task := range in.Tasks {
		job, err := c.check(task, jobs)
		if err != nil {
			return "", fmt.Errorf("nothing was started, because of task %d: %w", i+1, err)
		}
		jobs = append(jobs, job)
	}
	c.launch(in.Group, jobs)
	return fmt.Sprintf("Started the group %q. Its report comes after your turn has ended.", in.Group), nil
}

func (c *Crew) cancel(_ context.Context, in cancelInput) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.started[in.Group]
	if r == nil {
		return "", fmt.Errorf("no group %.100q is at work; %s", in.Group, suggest.Hint(in.Group, slices.Collect(maps.Keys(c.started))))
	}
	r.cancel()
	return fmt.Sprintf("Cancelled the group %q. Its report comes after your turn has ended.", in.Group), nil
}
