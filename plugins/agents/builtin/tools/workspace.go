package tools

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/inside"
)

// maxFileBytes is the size of the largest file that is read or written whole.
const maxFileBytes = 16 << 20

const (
	maxPathBytes = 4 << 10
	maxListBytes = 16 << 20
	exitMissing  = 44
)

//go:embed workspace.sh
var workspaceScript string

// Entry is something in a folder.
type Entry struct {
	Name string `json:"name"`
	// Type is "file", "folder", "symlink" or "other".
	Type string `json:"type"`
}

// ReadFile returns a file of the workspace. Like WriteFile and List it is for the
// program's own use, so [Options.Approve] is not asked. The error for a path that
// is missing wraps [fs.ErrNotExist].
func (s *Set) ReadFile(ctx context.Context, name string) ([]byte, error) {
	content, err := s.load(ctx, name)
	if err == nil {
		s.emitFile(FileRead, name)
	}
	return content, err
}

// WriteFile replaces a file in one step and keeps its mode, or makes it and its folders.
func (s *Set) WriteFile(ctx context.Context, name string, content []byte) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	return s.store(ctx, name, content)
}

// List returns what is in a folder of the workspace, by name.
func (s *Set) List(ctx context.Context, folder string) ([]Entry, error) {
	out, err := s.inWorkspace(ctx, request{verb: "list", path: folder, limit: maxListBytes})
	if errors.Is(err, inside.ErrTooLong) {
		err = fmt.Errorf("the names in %s take over %d MiB: list it with a command", folder, maxListBytes>>20)
	}
	if err != nil {
		return nil, err
	}
	entries := []Entry{}
	for record := range strings.SplitSeq(string(out), "\x00") {
		if kind, name, ok := strings.Cut(record, "/"); ok {
			entries = append(entries, Entry{Name: name, Type: kind})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

func (s *Set) load(ctx context.Context, name string) ([]byte, error) {
	content, err := s.inWorkspace(ctx, request{verb: "read", path: name, limit: maxFileBytes})
	if errors.Is(err, inside.ErrTooLong) {
		return nil, fmt.Errorf("%s is over %d MiB: work on it with a command", name, maxFileBytes>>20)
	}
	return content, err
}

func (s *Set) store(ctx context.Context, name string, content []byte) error {
	switch {
	case len(content) > maxFileBytes:
		return fmt.Errorf("the content is over %d MiB: make the file with a command", maxFileBytes>>20)
	case strings.HasSuffix(name, "/"):
		return fmt.Errorf("%.200q names a folder: give a file's path", name)
	}
	args := []string{strconv.Itoa(len(content)), ".sandcastle-" + rand.Text()[:12]}
	_, err := s.inWorkspace(ctx, request{verb: "write", path: name, args: args, stdin: bytes.NewReader(content)})
	if err == nil {
		s.emitFile(FileWritten, name)
	}
	return err
}

func (s *Set) emitFile(kind EventKind, name string) {
	name, _ = s.relative(name) // It has just been used.
	s.emit(Event{Kind: kind, Path: name})
}

// request is a call of workspace.sh.
type request struct {
	verb, path string
	args       []string
	stdin      io.Reader
	limit      int
}

type missingError struct{ error }

func (missingError) Unwrap() error { return fs.ErrNotExist }

func (s *Set) inWorkspace(ctx context.Context, r request) ([]byte, error) {
	name, err := s.relative(r.path)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.args, func(arg string) bool { return len(arg) > maxCommandBytes || strings.ContainsRune(arg, 0) }) {
		return nil, fmt.Errorf("an argument must have no NUL in it, and at most %d KiB", maxCommandBytes>>10)
	}
	links := "follow"
	if s.options.RefuseLinks {
		links = "refuse"
	}
	script := inside.Script{Text: workspaceScript, Args: append([]string{r.verb, links, name}, r.args...), Stdin: r.stdin}
	out, err := script.Output(ctx, s.sandbox, r.limit)
	if failure, ok := errors.AsType[*inside.Failure](err); ok && failure.Code == exitMissing {
		err = missingError{err}
	}
	return out, err
}

// relative judges a path by its text. Links are for the sandbox to judge.
func (s *Set) relative(name string) (string, error) {
	if len(name) > maxPathBytes || strings.ContainsRune(name, 0) {
		return "", fmt.Errorf("a path must have no NUL in it, and at most %d bytes", maxPathBytes)
	}
	top := inside.Workspace(s.sandbox, s.options.Workspace)
	clean := path.Clean(name)
	if rest, ok := strings.CutPrefix(clean+"/", strings.TrimSuffix(path.Clean(top), "/")+"/"); ok && path.IsAbs(top) {
		clean = path.Clean(rest)
	}
	switch {
	case path.IsAbs(clean) && top == "":
		return "", fmt.Errorf("%s is absolute: give a path relative to the workspace", name)
	case path.IsAbs(clean) || strings.HasPrefix(clean+"/", "../"):
		return "", fmt.Errorf("%s is outside the workspace: give a path in it, relative to its top", name)
	}
	return clean, nil
}

func (s *Set) pathTarget(name string) (Target, error) {
	name, err := s.relative(name)
	if err != nil {
		return Target{}, err
	}
	return Target{Paths: []string{name}}, nil
}
