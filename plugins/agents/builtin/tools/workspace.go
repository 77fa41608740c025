package tools

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/inside"
)

const (
	// maxFileBytes is the size of the largest file that is read or written whole.
	maxFileBytes = 16 << 20
	maxPathBytes = 4 << 10
	maxListBytes = 16 << 20
)

//go:embed workspace.sh
var workspaceScript string

// entry is something in a folder: a "file", "folder", "symlink" or "other".
type entry struct{ name, kind string }

func (s *Set) entries(ctx context.Context, folder string) ([]entry, error) {
	out, err := s.inWorkspace(ctx, request{verb: "list", path: folder, limit: maxListBytes})
	if errors.Is(err, inside.ErrTooLong) {
		err = fmt.Errorf("the names in %s take over %d MiB", folder, maxListBytes>>20)
	}
	if err != nil {
		return nil, err
	}
	var entries []entry
	for record := range strings.SplitSeq(string(out), "\x00") {
		if kind, name, ok := strings.Cut(record, "/"); ok {
			entries = append(entries, entry{name, kind})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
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
	return script.Output(ctx, s.sandbox, r.limit)
}

// relative judges a path by its text. Links are for the sandbox to judge.
func (s *Set) relative(name string) (string, error) {
	if len(name) > maxPathBytes || strings.ContainsRune(name, 0) {
		return "", fmt.Errorf("a path must have no NUL in it, and at most %d bytes", maxPathBytes)
	}
	top := s.options.Workspace
	if placed, ok := s.sandbox.(interface{ Workspace() string }); ok && top == "" {
		top = placed.Workspace()
	}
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
