package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/inside"
)

const (
	defaultLines = 2000
	maxLineBytes = 2000
	// Git, too, calls a file binary for a NUL this early.
	sniffedBytes = 8000
)

type readInput struct {
	Path   string `json:"path" jsonschema:"relative to the workspace"`
	Offset int    `json:"offset,omitempty" jsonschema:"the first line to show, from 1"`
	Limit  int    `json:"limit,omitempty" jsonschema:"how many lines to show; by default 2000"`
}

type writeInput struct {
	Path    string `json:"path" jsonschema:"relative to the workspace"`
	Content string `json:"content" jsonschema:"the whole content"`
}

type editInput struct {
	Path string `json:"path" jsonschema:"relative to the workspace"`
	Old  string `json:"old_string" jsonschema:"the exact text to replace, without line numbers"`
	New  string `json:"new_string" jsonschema:"what to put in its place"`
	All  bool   `json:"replace_all,omitempty" jsonschema:"replace every occurrence; otherwise there must be just one"`
}

type deleteInput struct {
	Path string `json:"path" jsonschema:"relative to the workspace"`
}

func (s *Set) fileTools() []Tool {
	return []Tool{
		reading(newTool("read_file", "Read a text file. Each line comes after its number and a tab.",
			s.readFile, func(in readInput) (Target, error) { return s.pathTarget(in.Path) })),
		changing(newTool("write_file", "Create a file and its folders, or replace all of one.",
			s.writeFile, func(in writeInput) (Target, error) { return s.pathTarget(in.Path) })),
		changing(newTool("edit_file", "Replace a piece of text in a file.",
			s.editFile, func(in editInput) (Target, error) { return s.pathTarget(in.Path) })),
		changing(newTool("delete_file", "Delete a file, a symbolic link or an empty folder.",
			s.deleteFile, func(in deleteInput) (Target, error) { return s.pathTarget(in.Path) })),
	}
}

func (s *Set) readFile(ctx context.Context, in readInput) (string, error) {
	if in.Offset < 0 || in.Limit < 0 {
		return "", errors.New("offset and limit cannot be negative")
	}
	first, limit := max(in.Offset, 1), cmp.Or(in.Limit, defaultLines)
	content, err := s.inWorkspace(ctx, request{verb: "lines", path: in.Path, args: []string{strconv.Itoa(first)}, limit: maxOutputBytes})
	cut := errors.Is(err, inside.ErrTooLong)
	switch {
	case err != nil && !cut:
		return "", err
	case binary(content):
		return "", fmt.Errorf("%s is a binary file: look at it with a command", in.Path)
	case len(content) == 0 && first > 1:
		return "", fmt.Errorf("%s has fewer than %d lines", in.Path, first)
	}
	s.emitFile(FileRead, in.Path)
	if len(content) == 0 {
		return "[the file is empty]", nil
	}
	if end := bytes.LastIndexByte(content, '\n'); cut && end >= 0 {
		content = content[:end+1]
	}
	var text strings.Builder
	number := first
	for line := range strings.Lines(string(content)) {
		if number-first == limit || text.Len() > maxOutputBytes {
			cut = true
			break
		}
		fmt.Fprintf(&text, "%d\t%s\n", number, clip(line))
		number++
	}
	if cut {
		return noted(text.String(), fmt.Sprintf("there is more: go on with offset %d", number)), nil
	}
	return asText(text.String()), nil
}

func clip(line string) string {
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	if len(line) > maxLineBytes {
		return strings.ToValidUTF8(line[:maxLineBytes], "") + "[… the line is cut]"
	}
	return line
}

func binary(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), sniffedBytes)], 0) >= 0
}

func (s *Set) writeFile(ctx context.Context, in writeInput) (string, error) {
	if err := s.WriteFile(ctx, in.Path, []byte(in.Content)); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(in.Content), in.Path), nil
}

func (s *Set) editFile(ctx context.Context, in editInput) (string, error) {
	if in.Old == "" || in.Old == in.New {
		return "", errors.New("old_string must not be empty, and must differ from new_string; write_file makes a new file")
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	content, err := s.load(ctx, in.Path)
	if err != nil {
		return "", err
	}
	if binary(content) {
		return "", fmt.Errorf("%s is a binary file: change it with a command", in.Path)
	}
	text := string(content)
	// read_file shows no carriage returns, so a model sends none.
	if crlf := strings.Count(text, "\r\n"); crlf > 0 && (crlf == strings.Count(text, "\n") || !strings.Contains(text, in.Old)) {
		toCRLF := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		in.Old, in.New = toCRLF.Replace(in.Old), toCRLF.Replace(in.New)
	}
	count := strings.Count(text, in.Old)
	switch {
	case count == 0:
		return "", fmt.Errorf("old_string is not in %s: read the file, and copy the text with its exact white space", in.Path)
	case !in.All && strings.Contains(text[strings.Index(text, in.Old)+1:], in.Old):
		return "", fmt.Errorf("old_string is in %s %d times: add the lines around it, or set replace_all", in.Path, max(count, 2))
	case len(text)+count*(len(in.New)-len(in.Old)) > maxFileBytes:
		return "", fmt.Errorf("%s would be over %d MiB: change it with a command", in.Path, maxFileBytes>>20)
	}
	if err := s.store(ctx, in.Path, []byte(strings.ReplaceAll(text, in.Old, in.New))); err != nil {
		return "", err
	}
	return fmt.Sprintf("Edited %s: %d replaced.", in.Path, count), nil
}

func (s *Set) deleteFile(ctx context.Context, in deleteInput) (string, error) {
	if name, _ := s.relative(in.Path); name == "." {
		return "", errors.New("the workspace itself cannot be deleted")
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	if _, err := s.inWorkspace(ctx, request{verb: "delete", path: in.Path}); err != nil {
		return "", err
	}
	s.emitFile(FileDeleted, in.Path)
	return fmt.Sprintf("Deleted %s.", in.Path), nil
}
