// Package tracker lists a backlog's tasks and closes them, on the host, and keeps
// in git which of them are done.
package tracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
)

// The trackers.
const (
	Files   = "files"
	GitHub  = "github"
	Beads   = "beads"
	Command = "command"
)

const (
	maxTasks = 10_000
	maxID    = 255
	// maxText bounds all the tasks together, and what any one command prints.
	maxText = 64 << 20

	defaultLabel   = "sandcastle"
	defaultTimeout = 2 * time.Minute
)

var errTooMany = fmt.Errorf("there are more than %d tasks, which is the limit: narrow the backlog", maxTasks)

// Settings choose a tracker. They are core.Tracker, which describes them.
type Settings struct {
	Name        string
	Label       string
	List, Close string
	Namespace   string
	Timeout     time.Duration
}

// Kind is the tracker's name, whether given or implied.
func (s Settings) Kind() string {
	if s.Name == "" && s.List != "" {
		return Command
	}
	return cmp.Or(s.Name, Files)
}

// source is where tasks come from.
type source interface {
	// list returns the tasks, in the order to do them in.
	list(ctx context.Context) ([]item, error)
	// outside says why a dependency that list left out stands in a task's way, or is
	// empty if it does not.
	outside(ctx context.Context, id string) (string, error)
	close(ctx context.Context, task Task, commit string) error
}

// item is a task as its source has it.
type item struct {
	ID, Title, Body, URL string
	DependsOn            []string
	// closed is set if the source says that there is nothing left to do.
	closed bool
	// problem is why it cannot be started, whatever else gets done.
	problem string
}

// Tracker is a project's backlog.
type Tracker struct {
	source  source
	records records
	kind    string
	// scope tells apart the backlogs of one kind that a repository has.
	scope string
	// reopens is set if the source never lists what is closed, so that a task which
	// comes back has been reopened by a person.
	reopens bool
	limit   watchdog.Limit
}

// Open checks the settings. It runs nothing.
func Open(p project.Project, s Settings) (*Tracker, error) {
	t := &Tracker{records: records{p.Repo}, kind: s.Kind()}
	host := host{dir: filepath.Dir(p.Path())}
	switch t.kind {
	case Files:
		t.source = folder{p.Path("tasks")}
	case GitHub:
		t.source, t.reopens = github{host, cmp.Or(s.Label, defaultLabel)}, true
	case Beads:
		t.source, t.reopens = beads{host, s.Label}, true
	case Command:
		t.source = commands{host, s.List, s.Close}
	default:
		return nil, fmt.Errorf("unknown tracker %q: %s", s.Name, suggest.Hint(s.Name, []string{Files, GitHub, Beads, Command}))
	}
	switch {
	case t.kind == Command && strings.TrimSpace(s.List) == "":
		return nil, errors.New("the tracker command needs tracker.list, a command that prints the tasks as JSON")
	case t.kind != Command && s.List+s.Close+s.Namespace != "":
		return nil, fmt.Errorf(`the tracker %s takes no list, close or namespace: remove them, or set tracker.name = "command"`, t.kind)
	case s.Label != "" && t.kind != GitHub && t.kind != Beads:
		return nil, fmt.Errorf(`the tracker %s takes no label: remove it, or set tracker.name to "github" or "beads"`, t.kind)
	case s.Timeout < 0:
		return nil, errors.New("tracker.timeout must be above zero")
	}
	// GitHub and beads have the same ids in every folder.
	if !t.reopens && (p.Dir != "." || s.Namespace != "") {
		t.scope = p.Dir + "\x00" + s.Namespace
	}
	after := cmp.Or(s.Timeout, defaultTimeout)
	t.limit = watchdog.Limit{After: after, Cause: fmt.Errorf("timed out after %v: if it needs longer, raise tracker.timeout in the config", after)}
	return t, nil
}

func checkItems(items []item) error {
	seen := map[string]bool{}
	for _, it := range items {
		switch {
		case it.ID == "":
			return fmt.Errorf("the task %q has no id", printable.Line(it.Title, 60))
		case len(it.ID) > maxID || !utf8.ValidString(it.ID) || strings.ContainsFunc(it.ID, unicode.IsControl):
			return fmt.Errorf("%.60q cannot be a task's id: use one line of UTF-8 text, of at most %d bytes", it.ID, maxID)
		case seen[it.ID]:
			return fmt.Errorf("two tasks have the id %q", it.ID)
		}
		seen[it.ID] = true
	}
	return nil
}
