package bridgehost

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/lazy"
)

const (
	leaseVersion  = 1
	maxLeaseBytes = 64 << 10
)

var validID = lazy.Regexp(`^[a-z0-9][a-z0-9-]{0,39}$`)

// shelf is the folder with the leases of one served folder's sessions.
type shelf string

func shelfFor(dir string) (shelf, error) {
	root, err := files.UserState("bridge")
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(dir))
	return shelf(filepath.Join(root, fmt.Sprintf("%x", sum[:8]))), nil
}

func (s shelf) lease(id string) (lease, error) {
	if !validID().MatchString(id) {
		return lease{}, bridge.Errorf(bridge.CodeInvalid, "%.80q cannot be a sandboxId: use up to 40 lower-case letters, digits and dashes", id)
	}
	return lease{s, id}, nil
}

func (s shelf) leases() (all []lease) {
	entries, _ := os.ReadDir(string(s)) // It is made with the first.
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok && validID().MatchString(id) {
			all = append(all, lease{s, id})
		}
	}
	return all
}

// neighbours are the shelves of all the folders that this user has served.
func (s shelf) neighbours() (all []shelf) {
	root := filepath.Dir(string(s))
	entries, _ := os.ReadDir(root) // It is made with the first.
	for _, entry := range entries {
		all = append(all, shelf(filepath.Join(root, entry.Name())))
	}
	return all
}

// lease is a session's record. It is written before the sandbox is made, and removed after it.
type lease struct {
	shelf shelf
	id    string
}

// terms are what a lease says.
type terms struct {
	Version         int       `json:"version"`
	Profile         string    `json:"profile,omitempty"`
	LifetimeSeconds int64     `json:"lifetimeSeconds"`
	CreatedAt       time.Time `json:"createdAt"`
	// EndsAt is zero while a client is attached, and so also if that server has died.
	EndsAt time.Time `json:"endsAt,omitzero"`
}

func (t terms) lifetime() time.Duration { return time.Duration(t.LifetimeSeconds) * time.Second }

func (l lease) path(extension string) string { return filepath.Join(string(l.shelf), l.id+extension) }

// name and scope are the sandbox's. They keep clients from the user's own sandboxes.
func (l lease) name() string  { return "bridge-" + l.id }
func (l lease) scope() string { return "bridge-" + filepath.Base(string(l.shelf)) }

func (l lease) gone() error {
	return bridge.Errorf(bridge.CodeGone, "there is no session %s: it was destroyed, or collected when its lifetime had passed", l.id)
}

func (l lease) read() (t terms, err error) {
	data, err := files.ReadIn(string(l.shelf), l.id+".json", maxLeaseBytes)
	if files.Absent(err) {
		return t, l.gone()
	} else if err != nil {
		return t, err
	}
	if err := json.Unmarshal(data, &t); t.Version > leaseVersion {
		return t, fmt.Errorf("%s has version %d, and this Sandcastle reads up to %d: upgrade Sandcastle", l.path(".json"), t.Version, leaseVersion)
	} else if err != nil || t.Version < 1 || t.LifetimeSeconds < 1 {
		return t, fmt.Errorf("%s is damaged: delete it, and run `sandcastle sandbox rm %s`", l.path(".json"), l.name())
	}
	return t, nil
}

func (l lease) write(t terms) error {
	t.Version = leaseVersion
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return files.Replace(l.path(".json"), append(data, '\n'), 0o600)
}

// lock is held by the server that has the session in use, and so dies with it.
func (l lease) lock(ctx context.Context, patience time.Duration) (*flock.Flock, error) {
	if err := os.MkdirAll(string(l.shelf), 0o700); err != nil {
		return nil, err
	}
	file := flock.New(l.path(".lock"))
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err := file.TryLockContext(waiting, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, bridge.Errorf(bridge.CodeConflict, "another server on this machine has the session %s in use: ask that one", l.id)
	} else if err != nil {
		return nil, err
	}
	return file, nil
}

// sandbox returns the options that lead to the session's sandbox.
func (l lease) sandbox(ctx context.Context) (core.AcquireOptions, error) {
	entry, err := core.FindSandbox(ctx, l.name(), core.SandboxQuery{Scope: l.scope()})
	if errors.As(err, new(*core.RefusedError)) || err == nil && entry.Name != l.name() {
		err = l.gone()
	}
	return core.AcquireOptions{Reference: entry.Reference, Scope: l.scope()}, err
}
