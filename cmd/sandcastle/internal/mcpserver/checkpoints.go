package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
)

const (
	maxLabelBytes  = 200
	maxCheckpoints = 100
)

type createInput struct {
	Label string `json:"label,omitempty" jsonschema:"a short name by which to restore it"`
}

type restoreInput struct {
	Checkpoint string `json:"checkpoint" jsonschema:"its id or its label"`
}

type saved struct {
	ID      string    `json:"id"`
	Label   string    `json:"label,omitempty"`
	Summary string    `json:"summary,omitempty"`
	Time    time.Time `json:"time"`
}

type savedList struct {
	Checkpoints []saved `json:"checkpoints"`
	More        int     `json:"more,omitempty"`
}

type restored struct {
	Undo saved `json:"undo"`
}

// savedOf bounds what it shows, since any command in the sandbox can write the store.
func savedOf(c checkpoint.Checkpoint) saved {
	return saved{ID: c.ID, Label: printable.Ends(c.Label, maxLabelBytes), Summary: printable.Ends(c.Summary, maxLabelBytes), Time: c.Time.Truncate(time.Second)}
}

func (b *bench) checkpointTools() []tool {
	return []tool{
		inJSON("checkpoint_create", adds, "Save the sandbox's files, before a step that you may want to undo. It has every file that git would "+
			"not ignore, makes no commit, and lasts as long as the sandbox.", b.createCheckpoint),
		inJSON("checkpoint_list", reads, "List the sandbox's checkpoints, newest first.", b.listCheckpoints),
		inJSON("checkpoint_restore", destroys, "Put the sandbox's files back as they were at a checkpoint. Commits, the index and ignored files "+
			"stay as they are. The present files are saved first, in the checkpoint that is returned as undo.", b.restoreCheckpoint),
	}
}

func (b *bench) createCheckpoint(ctx context.Context, in createInput) (saved, error) {
	if len(in.Label) > maxLabelBytes {
		return saved{}, fmt.Errorf("a label is at most %d bytes: shorten it", maxLabelBytes)
	}
	box, err := b.sandbox()
	if err != nil {
		return saved{}, err
	}
	made, err := box.checkpoints.Create(ctx, checkpoint.Details{Label: in.Label})
	return savedOf(made), err
}

func (b *bench) listCheckpoints(ctx context.Context, _ nothing) (savedList, error) {
	list := savedList{Checkpoints: []saved{}}
	box, err := b.sandbox()
	if err != nil {
		return list, err
	}
	all, err := box.checkpoints.List(ctx)
	slices.Reverse(all)
	all, list.More = first(maxCheckpoints, all)
	for _, c := range all {
		list.Checkpoints = append(list.Checkpoints, savedOf(c))
	}
	return list, err
}

func (b *bench) restoreCheckpoint(ctx context.Context, in restoreInput) (restored, error) {
	box, err := b.sandbox()
	if err != nil {
		return restored{}, err
	}
	undo, err := box.checkpoints.Restore(ctx, in.Checkpoint)
	return restored{savedOf(undo)}, err
}
