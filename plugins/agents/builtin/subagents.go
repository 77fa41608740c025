package builtin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/subagents"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/tasklist"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/tracks"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

const (
	subagentPrompt = `You are a subagent: another agent gave you your task, and sees only your last words, so put all that it needs in them.
Others may be at work in the same files. Change only what your task needs, and leave commits to that agent unless the task says otherwise.`

	groupsState = "groups"
	// kindState and a subagent's id name the state that has its kind.
	kindState = "subagent/"
)

func (s *Session) subagents(ctx context.Context) (extension, error) {
	if s.role.parent != nil {
		return extension{}, nil
	}
	kinds, err := s.readPacks(ctx, subagents.Files)
	known := s.agent.subagentTools()
	// A misspelt tool would leave a subagent without it, and nobody would know why.
	kinds = slices.DeleteFunc(kinds, func(kind subagents.Kind) bool {
		err := checkNames("tool for a subagent", kind.Tools, known)
		if err != nil {
			s.notice(fmt.Sprintf("%s is left out: %v", kind.Path, err))
		}
		return err != nil
	})
	crew := subagents.NewCrew(s.life, crewParent{s}, s.agent.pool, kinds)
	return extension{tools: crew.Tools(), reminder: crew.Reminder}, err
}

// subagentTools names all that a kind may list, whether it is switched on or not.
func (a *Agent) subagentTools() []string {
	var inSandbox []tools.Tool
	if a.set != nil {
		inSandbox = a.set.Tools()
	}
	names := []string{tracks.ToolName, readResultTool}
	for _, tool := range slices.Concat(inSandbox, a.options.Tools, tasklist.Keeper{}.Tools()) {
		names = append(names, tool.Name)
	}
	return names
}

// crewParent is a session as its subagents need it.
type crewParent struct{ s *Session }

func (p crewParent) Open(ctx context.Context, id string, kind subagents.Kind) (subagents.Child, error) {
	child, err := p.s.child(ctx, id, strings.TrimSpace(subagentPrompt+"\n\n"+kind.Body), kind.Tools)
	if err != nil {
		return subagents.Child{}, err
	}
	if err := setState(ctx, p.s, kindState+child.id, kind.Name); err != nil {
		child.Close()
		return subagents.Child{}, err
	}
	send := func(ctx context.Context, prompt string) (string, error) {
		result, err := child.Send(ctx, prompt)
		return result.Text, err
	}
	return subagents.Child{ID: child.id, Send: send, Close: child.Close}, nil
}

func (p crewParent) KindOf(id string) string {
	kind, _ := stateOf[string](p.s, kindState+id) // One that cannot be read is unknown.
	return kind
}

func (p crewParent) Fit(ctx context.Context, text string, among int) string {
	limit := max(p.s.resultLimit()/among, 2*noteBytes)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	fitted, err := p.s.fit(ctx, text, limit)
	if err != nil {
		return withGap(text, limit, "") // The subagent's own session has it whole.
	}
	return fitted
}

func (p crewParent) Hold() (release func()) { return p.s.hold() }

func (p crewParent) Wake(prompt string) { p.s.wake(prompt) }

func (p crewParent) Queued(prompt string) bool {
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	return slices.Contains(p.s.pending.queued, prompt)
}

func (p crewParent) Unreported() []subagents.Group {
	groups, _ := stateOf[[]subagents.Group](p.s, groupsState) // It only serves a reminder.
	return groups
}

func (p crewParent) StoreUnreported(groups []subagents.Group) {
	// A failure of the storage ends the session, which reports it. A sink's does not.
	if err := setState(p.s.life, p.s, groupsState, groups); err != nil && p.s.life.Err() == nil {
		p.s.notice(err.Error())
	}
}
