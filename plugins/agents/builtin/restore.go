package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
)

var errNoCheckpoints = errors.New("this agent has no checkpoints: give it a Sandbox, and do not disable them")

// Checkpoint saves the workspace's files, and marks the conversation's place.
func (s *Session) Checkpoint(ctx context.Context, label string) (made checkpoint.Checkpoint, err error) {
	if s.agent.checkpoints == nil {
		return made, errNoCheckpoints
	}
	err = s.alone(ctx, func(ctx context.Context) error {
		if made, err = s.saveFiles(ctx, checkpoint.Details{Label: label}); err != nil {
			return err
		}
		return s.record(ctx, Event{Kind: KindCheckpoint, Checkpoint: new(made)})
	})
	return made, err
}

// autoCheckpoint makes one if the options ask for it. The turn goes on without one that fails.
func (s *Session) autoCheckpoint(ctx context.Context, details checkpoint.Details) error {
	o := &s.agent.options
	wanted := slices.Contains(o.Checkpoints, details.Reason) || o.Checkpoints == nil && details.Reason == checkpoint.BeforeTurn
	unmade := s.agent.sandboxIsUnmade() && details.Reason != checkpoint.BeforeTool
	if !wanted || unmade || s.agent.checkpoints == nil || s.role.parent != nil {
		return nil
	}
	made, err := s.saveFiles(ctx, details)
	if err == nil {
		return s.record(ctx, Event{Kind: KindCheckpoint, Checkpoint: &made})
	}
	if ctx.Err() == nil {
		s.notice(err.Error())
	}
	return context.Cause(ctx)
}

func (s *Session) saveFiles(ctx context.Context, details checkpoint.Details) (checkpoint.Checkpoint, error) {
	s.recording.Lock()
	details.Turn, details.Message = s.history.turns, strconv.Itoa(s.seq)
	s.recording.Unlock()
	if details.Reason == checkpoint.BeforeTurn {
		details.Turn++
	}
	details.Metadata = map[string]string{"session": s.id}
	return s.agent.checkpoints.Create(ctx, details)
}

// Checkpoints returns all that the session has made, oldest first.
func (s *Session) Checkpoints(ctx context.Context) ([]checkpoint.Checkpoint, error) {
	events, err := s.agent.load(ctx, s.id)
	var all []checkpoint.Checkpoint
	for _, event := range events {
		if event.Kind == KindCheckpoint {
			all = append(all, *event.Checkpoint)
		}
	}
	return all, err
}

// Restore puts the conversation and the files back as they were at one of the session's
// checkpoints, named by its id or label. Restoring the one that it returns undoes that.
func (s *Session) Restore(ctx context.Context, name string) (undo checkpoint.Checkpoint, err error) {
	if s.agent.checkpoints == nil {
		return undo, errNoCheckpoints
	}
	err = s.alone(ctx, func(ctx context.Context) error {
		undo, err = s.restore(ctx, name)
		return err
	})
	return undo, err
}

func (s *Session) restore(ctx context.Context, name string) (undo checkpoint.Checkpoint, err error) {
	if s.willWake() {
		return undo, errors.New("subagents are still at work in these files: call Wait first")
	}
	events, err := s.agent.load(ctx, s.id)
	if err != nil {
		return undo, err
	}
	var target Event
	for _, event := range events {
		if event.Kind == KindCheckpoint && name != "" && (event.Checkpoint.ID == name || event.Checkpoint.Label == name) {
			target = event
		}
	}
	if target.Checkpoint == nil {
		return undo, fmt.Errorf("in the session %s: %w", s.id, &checkpoint.NotFoundError{Name: name})
	}
	undo, err = s.agent.checkpoints.Restore(ctx, target.Checkpoint.ID)
	if undo.ID != "" {
		err = cmp.Or(err, s.record(ctx, Event{Kind: KindCheckpoint, Checkpoint: new(undo)}))
	}
	if err != nil {
		return undo, err
	}
	return undo, s.rewind(ctx, events[:target.Seq], target.Checkpoint)
}

// rewind makes the conversation what the session's first events add up to.
func (s *Session) rewind(ctx context.Context, first []Event, files *checkpoint.Checkpoint) error {
	s.mu.Lock()
	s.history = replay(first)
	s.mu.Unlock()
	return s.record(ctx, Event{Kind: KindRestore, To: len(first), Checkpoint: files})
}

// withdrawPrompt takes back the last prompt, and the compactions that were tried for it.
func (s *Session) withdrawPrompt(ctx context.Context) error {
	events, err := s.agent.load(ctx, s.id)
	for i, event := range slices.Backward(events) {
		if event.Kind == KindPrompt {
			return s.rewind(ctx, events[:i], nil)
		}
	}
	return err
}
