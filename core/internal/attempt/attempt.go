// Package attempt lets one process at a time have a task, and remembers for the next
// how far it came. Losing that memory costs an agent's turn, and no work.
package attempt

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

const version = 1

// ErrTaken is Claim's answer while another has the task.
var ErrTaken = lock.ErrHeld

// Memory is what is known of a task that is not delivered.
type Memory struct {
	Version int `json:"version"`
	// Text is the Digest of the task as it was worked on.
	Text string `json:"text,omitempty"`
	// Notes are a person's advice, oldest first.
	Notes []string `json:"notes,omitempty"`

	// Session is the last that Agent was in.
	Agent   string `json:"agent,omitempty"`
	Session string `json:"session,omitempty"`
	// Finished is the commit that the agent called finished, until that is turned down.
	// Approved is the one that a review let pass.
	Finished string `json:"finished,omitempty"`
	Approved string `json:"approved,omitempty"`
	// Resolved is set once an agent has resolved a conflict on the branch.
	Resolved bool `json:"resolved,omitempty"`
	// CostUSD is what all attempts have cost, if the agent says.
	CostUSD *float64 `json:"costUsd,omitempty"`

	// Last is how the last attempt that was not cut off ended.
	Last Ending `json:"last,omitzero"`
	// Refusals counts how often the work has been turned down.
	Refusals int `json:"refusals,omitempty"`
	// Waits is set if another attempt is pointless, until a person has done something.
	Waits bool `json:"waits,omitempty"`
}

// StillWaits reports whether the task Waits, and has neither been edited nor committed to since.
func (m Memory) StillWaits(title, body, tip string) bool {
	return m.Waits && m.Text == Digest(title, body) && (tip == m.Last.Tip || m.Last.Tip == "")
}

// Ending is the end of an attempt.
type Ending struct {
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
	// NeedsGitMerge is set if it was held for one of the user's filters or merge drivers.
	NeedsGitMerge bool `json:"needsGitMerge,omitempty"`
	// Output is the end of what a failed check printed.
	Output string `json:"output,omitempty"`
	// Tip is where the task's branch stood, if it had commits of its own.
	Tip string    `json:"tip,omitempty"`
	At  time.Time `json:"at"`
}

// Digest tells whether a task's text has changed.
func Digest(title, body string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(title+"\x00"+body)))
}

// Attempt is the right to work on a task.
type Attempt struct {
	Memory
	path string
	held *lock.Lock
}

func pathOf(repo *git.Repo, branch, suffix string) string {
	return repo.StatePath("tasks", path.Base(branch)+suffix)
}

// Claim takes the task that has this branch, until Release.
func Claim(repo *git.Repo, branch string) (*Attempt, error) {
	held, err := lock.Try(pathOf(repo, branch, ".lock"))
	if err != nil {
		return nil, err
	}
	memory, err := Recall(repo, branch)
	if err != nil {
		held.Remove()
		return nil, err
	}
	return &Attempt{Memory: memory, path: pathOf(repo, branch, ".json"), held: held}, nil
}

// Recall reads a task's Memory, which is zero if there is none or it is damaged.
func Recall(repo *git.Repo, branch string) (Memory, error) {
	path := pathOf(repo, branch, ".json")
	content, err := os.ReadFile(path)
	if err != nil && !files.Absent(err) {
		return Memory{}, err
	}
	var memory Memory
	damaged := json.Unmarshal(content, &memory) != nil
	switch {
	case memory.Version > version:
		return Memory{}, fmt.Errorf("%s has version %d, and this Sandcastle reads up to %d: upgrade Sandcastle", path, memory.Version, version)
	case damaged:
		return Memory{}, nil //nolint:nilerr // Losing it loses no work.
	}
	return memory, nil
}

// Remains reports whether there is something to Forget of a task.
func Remains(repo *git.Repo, branch string) bool {
	return files.Exists(pathOf(repo, branch, ".json")) || files.Exists(pathOf(repo, branch, ".lock"))
}

// Save stores the Memory.
func (a *Attempt) Save() error {
	a.Version = version
	content, err := json.Marshal(a.Memory)
	if err != nil {
		return err
	}
	return files.Replace(a.path, append(content, '\n'), 0o600)
}

// Forget deletes the Memory of a task that is delivered.
func (a *Attempt) Forget() error {
	if err := os.Remove(a.path); !files.Absent(err) {
		return err
	}
	return nil
}

// Release lets another have the task.
func (a *Attempt) Release() { a.held.Remove() }
