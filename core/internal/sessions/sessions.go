// Package sessions keeps agents' sessions on the host, each as one file of bytes
// that only its agent understands.
package sessions

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/capped"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/lazy"
)

const maxBytes = 1 << 30

// ErrNotFound is wrapped by the error for a session that is not there.
var ErrNotFound = errors.New("there is no such session")

var validID = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$`)

// CheckID reports an id that is not safe in a path or a command.
func CheckID(id string) error {
	if !validID().MatchString(id) {
		return fmt.Errorf("%.140q is not a session's id: give one as a run reported it", id)
	}
	return nil
}

// Store has one agent's sessions in one repository.
type Store struct{ dir string }

// For returns an agent's store. The "1" in its path is the version of the layout.
func For(repo *git.Repo, agent string) Store {
	return Store{repo.StatePath("sessions", "1", files.Slug(agent))}
}

// Path is a session's file. The id must have been checked.
func (s Store) Path(id string) string { return filepath.Join(s.dir, id) }

// List returns the ids, sorted.
func (s Store) List() ([]string, error) {
	entries, err := os.ReadDir(s.dir)
	if files.Absent(err) {
		return nil, nil
	}
	var ids []string
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return slices.DeleteFunc(ids, func(id string) bool { return CheckID(id) != nil }), err
}

// Open opens a session for reading.
func (s Store) Open(id string) (*os.File, error) {
	if err := CheckID(id); err != nil {
		return nil, err
	}
	file, err := os.Open(s.Path(id))
	if files.Absent(err) {
		return nil, fmt.Errorf("%s: %w", id, ErrNotFound)
	}
	return file, err
}

// Save stores what write produces, whole or not at all.
func (s Store) Save(id string, write func(io.Writer) error) error {
	if err := CheckID(id); err != nil {
		return err
	}
	return replace(s.Path(id), write)
}

// SaveAside is Save under a name that List leaves out, and returns the file.
func (s Store) SaveAside(id, label string, write func(io.Writer) error) (string, error) {
	path := s.Path(id + "~" + label)
	return path, replace(path, write)
}

// Digest identifies a session's content. It is empty if there is no such session.
func (s Store) Digest(id string) string { return string(digest(s.Path(id))) }

// InStep reports whether the agent's own file on the host may be overwritten: it
// is absent, or is the stored session. Anything else there is the user's.
func (s Store) InStep(id, hostPath string) bool {
	return !files.Exists(hostPath) || digest(hostPath) != nil && bytes.Equal(digest(hostPath), digest(s.Path(id)))
}

// Publish copies a session to the agent's own file on the host.
func (s Store) Publish(id, hostPath string) error {
	return replace(hostPath, copyOf(s.Path(id)))
}

// Adopt stores the agent's own file on the host, if the session began or went on there.
func (s Store) Adopt(id, hostPath string) error {
	theirs, err := os.Stat(hostPath)
	if files.Absent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if ours, err := os.Stat(s.Path(id)); err == nil && (ours.ModTime().After(theirs.ModTime()) || s.InStep(id, hostPath)) {
		return nil
	}
	return s.Save(id, copyOf(hostPath))
}

func copyOf(path string) func(io.Writer) error {
	return func(to io.Writer) error {
		from, err := os.Open(path)
		if err != nil {
			return err
		}
		defer from.Close()
		_, err = io.Copy(to, from)
		return err
	}
}

func digest(path string) []byte {
	hash := sha256.New()
	if copyOf(path)(hash) != nil {
		return nil
	}
	return hash.Sum(nil)
}

func replace(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(path), ".next-")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	bounded := bound(next)
	if err := errors.Join(write(bounded), next.Close()); err != nil {
		return err
	}
	if bounded.Offered == 0 {
		return errors.New("the session is empty")
	}
	return os.Rename(next.Name(), path)
}

func bound(to io.Writer) *capped.Writer {
	return &capped.Writer{To: to, Limit: maxBytes, Err: fmt.Errorf("the session is above the limit of %d GiB: start a new one", maxBytes>>30)}
}

// Spool has write fill a temporary file, and if that succeeds, has read read it.
func Spool(write func(io.Writer) error, read func(io.Reader) error) error {
	file, err := os.CreateTemp("", "sandcastle-session-")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := errors.Join(os.Remove(file.Name()), write(bound(file))); err != nil {
		return err
	}
	return read(io.NewSectionReader(file, 0, maxBytes))
}
