package tracker

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

const (
	refPrefix     = "refs/sandcastle/tasks/"
	recordVersion = 1
)

// stage is how far a task has come in its current round.
type stage string

const (
	stageDelivered stage = "delivered" // The tracker has yet to be told.
	stageClosed    stage = "closed"
	stageReopened  stage = "reopened"
)

// record is the JSON blob that a task's ref names.
type record struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	URL     string `json:"url,omitempty"`
	Stage   stage  `json:"stage"`
	// Round counts from 1, and goes up each time that the task is reopened.
	Round int `json:"round"`
	// Commit is empty if no change was needed.
	Commit string `json:"commit,omitempty"`
	// Text is a digest of the title and body that were worked on.
	Text string `json:"text,omitempty"`
}

func (r record) done() bool { return r.Stage == stageDelivered || r.Stage == stageClosed }

func digest(title, body string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(title+"\x00"+body)))
}

func isPlain(id string) bool {
	return len(id) <= 80 && id != "" && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

// name is a task's name in refs and branches. It is in lower case, since a file
// system may not tell cases apart. Only a name with a hash has a dot.
func (t *Tracker) name(id string) string {
	if t.scope == "" && isPlain(id) {
		return t.kind + "-" + id
	}
	return fmt.Sprintf("%s-%s.%.8x", t.kind, strings.ToLower(files.Slug(id)), sha256.Sum256([]byte(t.scope+"\x00"+id)))
}

// records are what a repository has under refPrefix.
type records struct{ repo *git.Repo }

// read returns the records whose names match a pattern, by name.
func (rs records) read(ctx context.Context, pattern string) (map[string]record, error) {
	blobs, err := rs.repo.RefContents(ctx, refPrefix+pattern)
	if err != nil {
		return nil, err
	}
	found := make(map[string]record, len(blobs))
	for ref, content := range blobs {
		var r record
		err := json.Unmarshal([]byte(content), &r)
		if r.Version > recordVersion {
			return nil, fmt.Errorf("%s has version %d, and this Sandcastle reads up to %d: upgrade Sandcastle", ref, r.Version, recordVersion)
		}
		if err != nil || r.Round < 1 || !r.done() && r.Stage != stageReopened {
			return nil, fmt.Errorf("%[1]s is not the record of a task: remove it with `git update-ref -d %[1]s`", ref)
		}
		found[strings.TrimPrefix(ref, refPrefix)] = r
	}
	return found, nil
}

// change edits a record, which is zero if there is none, while no other process can.
func (rs records) change(ctx context.Context, name string, edit func(*record)) error {
	turn, err := lock.Wait(ctx, rs.repo.StatePath("tasks.lock"))
	if err != nil {
		return err
	}
	defer turn.Release()
	found, err := rs.read(ctx, name)
	if err != nil {
		return err
	}
	r := found[name]
	if edit(&r); r == found[name] {
		return nil
	}
	r.Version = recordVersion
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	blob, err := rs.repo.WriteBlob(ctx, string(content)+"\n")
	if err != nil {
		return err
	}
	return rs.repo.UpdateRefs(ctx, "task "+string(r.Stage), git.RefUpdate{Name: refPrefix + name, To: blob})
}
