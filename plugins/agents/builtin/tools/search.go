package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/inside"
)

const (
	maxListed      = 1000
	defaultMatches = 200
)

type listInput struct {
	Path string `json:"path,omitempty" jsonschema:"a folder; by default the workspace"`
	Glob string `json:"glob,omitempty" jsonschema:"find the files at any depth that match, such as *.go or src/**/*.ts, ignored ones aside"`
}

type grepInput struct {
	Pattern    string `json:"pattern" jsonschema:"a regular expression"`
	Path       string `json:"path,omitempty" jsonschema:"a file or folder; by default the workspace"`
	Glob       string `json:"glob,omitempty" jsonschema:"search only the files that match, such as *.go or src/**/*.ts"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	FilesOnly  bool   `json:"files_only,omitempty" jsonschema:"give only the names of the files"`
	Context    int    `json:"context,omitempty" jsonschema:"lines to show around each match"`
	Limit      int    `json:"limit,omitempty" jsonschema:"the most lines to give; by default 200"`
}

type diffInput struct {
	Path   string `json:"path,omitempty" jsonschema:"a file or folder; by default the workspace"`
	Staged bool   `json:"staged,omitempty" jsonschema:"show what is staged, not what is unstaged"`
	Base   string `json:"base,omitempty" jsonschema:"a commit or branch to compare with"`
}

func (s *Set) searchTools() []Tool {
	return []Tool{
		reading(newTool("list", "List a folder, or find files by a glob. A folder's name ends in / and a symbolic link's in @.",
			s.list, func(in listInput) (Target, error) { return s.pathTarget(in.Path) })),
		reading(newTool("grep", "Search the text of files, ignored and binary ones aside. Gives path:line:text.",
			s.grep, func(in grepInput) (Target, error) { return s.pathTarget(in.Path) })),
		reading(newTool("git_status", "Show the branch, and the files that are changed or untracked.", s.gitStatus, nothing)),
		reading(newTool("git_diff", "Show the changes to tracked files, as a unified diff.",
			s.gitDiff, func(in diffInput) (Target, error) { return s.pathTarget(in.Path) })),
	}
}

func (s *Set) list(ctx context.Context, in listInput) (string, error) {
	if in.Glob != "" {
		return s.glob(ctx, in)
	}
	entries, err := s.List(ctx, in.Path)
	if err != nil {
		return "", err
	}
	var names []string
	marks := map[string]string{"folder": "/", "symlink": "@"}
	for _, entry := range entries {
		names = append(names, quoted(entry.Name)+marks[entry.Type])
	}
	return page(names, maxListed, false, "the folder is empty"), nil
}

func (s *Set) glob(ctx context.Context, in listInput) (string, error) {
	out, cut, err := s.search(ctx, "glob", in.Path, in.Glob)
	if err != nil {
		return "", err
	}
	names := strings.Split(out, "\x00")
	names = names[:len(names)-1]
	for i, name := range names {
		names[i] = quoted(name)
	}
	return page(names, maxListed, cut, "no file matches"), nil
}

func (s *Set) grep(ctx context.Context, in grepInput) (string, error) {
	if in.Context < 0 || in.Limit < 0 {
		return "", errors.New("context and limit cannot be negative")
	}
	args := []string{in.Pattern, "-C" + strconv.Itoa(min(in.Context, maxListed))}
	if in.FilesOnly {
		args[1] = "-l"
	}
	if in.IgnoreCase {
		args = append(args, "-i")
	}
	out, cut, err := s.search(ctx, "grep", in.Path, in.Glob, args...)
	if err != nil {
		return "", err
	}
	var lines []string
	for line := range strings.Lines(out) {
		lines = append(lines, clip(line))
	}
	return page(lines, cmp.Or(in.Limit, defaultMatches), cut, "no match"), nil
}

func (s *Set) search(ctx context.Context, verb, folder, glob string, args ...string) (out string, cut bool, err error) {
	switch {
	case strings.HasPrefix(glob, "/") || slices.Contains(strings.Split(glob, "/"), ".."):
		return "", false, errors.New("a glob starts from path, and cannot leave it: give the folder as path")
	case strings.Contains(glob, "{") && strings.Contains(glob, ","):
		return "", false, errors.New("a glob has *, ?, [] and **, but no {a,b}: make one call for each")
	case glob != "" && !strings.Contains(glob, "/"):
		glob = "**/" + glob
	}
	return s.text(ctx, request{verb: verb, path: folder, args: append([]string{glob}, args...)})
}

func (s *Set) gitStatus(ctx context.Context, _ struct{}) (string, error) {
	return s.git(ctx, request{verb: "status"})
}

func (s *Set) gitDiff(ctx context.Context, in diffInput) (string, error) {
	var args []string
	if in.Staged {
		args = append(args, "--cached")
	}
	if strings.HasPrefix(in.Base, "-") {
		return "", fmt.Errorf("%.100q is no commit or branch", in.Base)
	}
	if in.Base != "" {
		if strings.Contains(in.Base, ":") {
			return "", fmt.Errorf("%.100q is no commit or branch: give a file as path", in.Base)
		}
		args = append(args, in.Base)
	}
	return s.git(ctx, request{verb: "diff", path: in.Path, args: args})
}

func (s *Set) git(ctx context.Context, r request) (string, error) {
	out, cut, err := s.text(ctx, r)
	switch {
	case err != nil:
		return "", err
	case cut:
		return noted(out, "there is more: ask for less"), nil
	}
	return cmp.Or(asText(out), "[no changes]"), nil
}

func (s *Set) text(ctx context.Context, r request) (out string, cut bool, err error) {
	r.limit = maxOutputBytes
	raw, err := s.inWorkspace(ctx, r)
	if errors.Is(err, inside.ErrTooLong) {
		return string(raw), true, nil
	}
	return string(raw), false, err
}

func page(lines []string, limit int, cut bool, none string) string {
	text := strings.Join(lines[:min(len(lines), limit)], "\n")
	switch {
	case cut || len(lines) > limit:
		return noted(text, "there is more: ask for less")
	case len(lines) == 0:
		return noted("", none)
	}
	return asText(text)
}

// quoted keeps an odd name on one line, and in one piece.
func quoted(name string) string {
	if text := strconv.Quote(name); text[1:len(text)-1] != name {
		return text
	}
	return name
}
