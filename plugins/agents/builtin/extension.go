package builtin

import (
	"context"
	"encoding/json"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

// extension is what a feature adds to one session. All of it may be left out.
type extension struct {
	// tools need no permission, unless a rule says so.
	tools []tools.Tool
	// prompt joins the system prompt. Like the tools it stays as it is while the session
	// is open, since a change would cost the cache and the model's earlier thinking.
	prompt string
	// reminder's text, if any, follows each prompt and each compaction.
	reminder func() string
	// close is called when the session's life has ended, and its turn too.
	close func()
}

// extenders make the extensions of a session that is being opened. They may read its
// state, but not yet set it.
func (s *Session) extenders() map[Feature]func(context.Context) (extension, error) {
	return map[Feature]func(context.Context) (extension, error){
		FeatureAskUser:   s.askUser,
		FeatureTracks:    s.tracks,
		FeatureTasks:     s.taskList,
		FeatureSubagents: s.subagents,
	}
}

// role is how a subagent's session differs from the agent's own.
type role struct {
	parent *Session
	// instructions end the system prompt.
	instructions string
	// only narrows the tools that the parent may have, unless it is nil.
	only []string
}

func (r role) parentID() string {
	if r.parent == nil {
		return ""
	}
	return r.parent.id
}

// child opens a subagent's session: the stored one with that id, or a new one if it is
// empty. The caller closes it.
func (s *Session) child(ctx context.Context, id, instructions string, only []string) (*Session, error) {
	if err := checkID(id); id != "" && err != nil {
		return nil, err
	}
	return s.agent.session(ctx, id, role{parent: s, instructions: instructions, only: only})
}

// stateOf returns what setState last stored under a name, or the zero value. It follows
// a restore and a clear, so it is to be read at each use.
func stateOf[T any](s *Session, name string) (value T, err error) {
	s.mu.Lock()
	stored := s.history.state[name]
	s.mu.Unlock()
	if stored != nil {
		err = json.Unmarshal(stored, &value)
	}
	return value, err
}

func setState[T any](ctx context.Context, s *Session, name string, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.record(ctx, Event{Kind: KindState, Text: name, State: encoded})
}
