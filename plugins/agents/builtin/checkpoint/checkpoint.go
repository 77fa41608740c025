// Package checkpoint saves and restores the files of a sandbox's workspace. A
// checkpoint is a git tree in a repository of its own, in the sandbox's home, so it
// touches no branch, index or object of the workspace, which need be no repository.
package checkpoint

import (
	"fmt"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

// Reason is why a checkpoint was made.
type Reason string

// The reasons. Restore is that of the checkpoint which undoes a restore.
const (
	Manual     Reason = "manual"
	BeforeTurn Reason = "before-turn"
	BeforeTool Reason = "before-tool"
	AfterTurn  Reason = "after-turn"
	Restore    Reason = "restore"
)

func (r Reason) validate() error {
	known := []string{string(Manual), string(BeforeTurn), string(BeforeTool), string(AfterTurn), string(Restore)}
	if !slices.Contains(known, string(r)) {
		return refusal.Errorf("%.80q is no reason for a checkpoint; %s", r, suggest.Hint(string(r), known))
	}
	return nil
}

// Details are what the maker of a checkpoint says of it. All are optional, and
// together they are at most 64 KiB of JSON.
type Details struct {
	// Reason is Manual by default.
	Reason Reason `json:"reason"`
	Label  string `json:"label,omitempty"`
	// Parent is a checkpoint's id: by default, of the one last made or restored.
	Parent string `json:"parent,omitempty"`
	// Turn, Message and ToolCall place it in a conversation. The last two are ids.
	Turn     int               `json:"turn,omitempty"`
	Message  string            `json:"message,omitempty"`
	ToolCall string            `json:"toolCall,omitempty"`
	Summary  string            `json:"summary,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

func (d Details) size() int {
	size := len(d.Label) + len(d.Summary)
	for key, value := range d.Metadata {
		size += len(key) + len(value)
	}
	return size
}

// Checkpoint is the workspace's files at one time.
type Checkpoint struct {
	ID string `json:"id"`
	// Tree is git's id of the files, so it is the same where they are.
	Tree string    `json:"tree"`
	Time time.Time `json:"time"`
	Details
}

// EventKind is what an [Event] reports.
type EventKind string

// The kinds of event.
const (
	Created  EventKind = "checkpoint-created"
	Restored EventKind = "checkpoint-restored"
	Pruned   EventKind = "checkpoint-pruned"
)

// Event is something that a [Store] did with a checkpoint.
type Event struct {
	Kind       EventKind  `json:"kind"`
	Sandbox    string     `json:"sandbox"`
	Time       time.Time  `json:"time"`
	Checkpoint Checkpoint `json:"checkpoint"`
}

// NotFoundError is a name that fits no checkpoint in the sandbox.
type NotFoundError struct{ Name string }

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("there is no checkpoint %.80q: list them to see which this sandbox has", e.Name)
}
