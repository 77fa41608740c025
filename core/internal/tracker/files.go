package tracker

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/lazy"
	"github.com/sandcastle-go/sandcastle/internal/textfile"
)

const maxFile = 1 << 20

// folder has a Markdown file for each task.
type folder struct{ path string }

func (f folder) list(context.Context) ([]item, error) {
	info, err := os.Lstat(f.path)
	if files.Absent(err) {
		return nil, nil
	}
	// Through a link, a repository could hand an agent any of the host's files.
	if err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a link or a file: make it a plain folder", f.path)
	}
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return nil, err
	}
	var items []item
	size := 0
	for _, entry := range entries {
		id, isMarkdown := withoutExtension(entry.Name())
		if !isMarkdown || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || strings.EqualFold(id, "README") {
			continue
		}
		it, err := f.read(entry.Name())
		if err != nil {
			it.problem = entry.Name() + ": " + err.Error()
		}
		it.ID, it.Title = id, cmp.Or(it.Title, id)
		if items, size = append(items, it), size+len(it.Title)+len(it.Body); len(items) > maxTasks {
			return nil, errTooMany
		} else if size > maxText {
			return nil, fmt.Errorf("the files in %s have more than the limit of %d MiB: remove those that are done", f.path, maxText>>20)
		}
	}
	sortNaturally(items)
	return items, nil
}

func (f folder) read(name string) (item, error) {
	data, err := files.ReadIn(f.path, name, maxFile)
	if err != nil {
		return item{}, err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return item{}, err
	}
	return parseTask(text)
}

func withoutExtension(name string) (string, bool) {
	if extension := filepath.Ext(name); strings.EqualFold(extension, ".md") || strings.EqualFold(extension, ".markdown") {
		return strings.TrimSuffix(name, extension), true
	}
	return name, false
}

var digits = lazy.Regexp(`\d+`)

// sortNaturally puts 2-b before 10-a.
func sortNaturally(items []item) {
	keys := make(map[string]string, len(items))
	for _, it := range items {
		keys[it.ID] = digits().ReplaceAllStringFunc(strings.ToLower(it.ID), func(number string) string { return fmt.Sprintf("%020s", number) })
	}
	slices.SortStableFunc(items, func(a, b item) int { return strings.Compare(keys[a.ID], keys[b.ID]) })
}

func (folder) outside(context.Context, string) (string, error) { return "has no file", nil }

func (folder) close(context.Context, Task, string) error { return nil }
