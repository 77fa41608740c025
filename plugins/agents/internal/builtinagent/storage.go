package builtinagent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/eventlog"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// In these scripts $1 is the session's file.
const (
	readScript   = `exec cat "$1"`
	writeScript  = `umask 077 && mkdir -p "${1%/*}" && cat >"$1.part" && mv "$1.part" "$1"`
	appendScript = `[ -f "$1" ] && exec cat >>"$1"`
)

func sessionFile(home, id string) string {
	return path.Join(home, ".local/state/sandcastle/builtin", id+".jsonl")
}

func locateSession(_ context.Context, _ sdk.Config[Options], situation sdk.Situation, id string) (sdk.SessionLocation, error) {
	file := sessionFile(situation.Home, id)
	return sdk.SessionLocation{Export: cliagent.Shell(readScript, file), Import: cliagent.Shell(writeScript, file)}, nil
}

// storage keeps one session, with its subagents' and its spilled results, in one file in
// the sandbox's home: there the host finds it, however the run ends.
type storage struct {
	sandbox sdk.Executor
	home    string

	mu sync.Mutex
	// file is named after the first log.
	file string
	logs map[string][]builtin.Event
	// inStep says that the file has just these logs, and can be added to.
	inStep bool
}

func newStorage(iteration *sdk.Iteration) *storage {
	return &storage{sandbox: iteration.Executor, home: iteration.Home, logs: map[string][]builtin.Event{}}
}

// read takes in a stored session, and returns the id under which it goes on.
func (s *storage) read(ctx context.Context, id string, fork bool) (string, error) {
	from, to := io.Pipe()
	go func() { to.CloseWithError(s.exec(ctx, readScript, sessionFile(s.home, id), nil, to)) }()
	defer from.Close()
	events, err := eventlog.Decode[builtin.Event](from)
	if err != nil {
		return "", err
	}
	next := id
	if fork {
		next = strings.ToLower(rand.Text())
	}
	for _, event := range events {
		if rest, own := strings.CutPrefix(event.Session, id); own {
			event.Session = next + rest
		}
		if event.Parent == id {
			event.Parent = next
		}
		s.logs[event.Session] = append(s.logs[event.Session], event)
	}
	s.file = sessionFile(s.home, next)
	return next, s.rewrite(ctx)
}

func (s *storage) Append(ctx context.Context, id string, events []builtin.Event) error {
	lines, err := eventlog.Encode(events)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.file, s.logs[id] = cmp.Or(s.file, sessionFile(s.home, id)), append(s.logs[id], events...)
	if s.inStep && s.exec(ctx, appendScript, s.file, bytes.NewReader(lines), nil) == nil {
		return nil
	}
	// It is new, or one of the agent's commands has removed it.
	return s.rewrite(ctx)
}

func (s *storage) rewrite(ctx context.Context) error {
	var all []builtin.Event
	for _, id := range slices.Sorted(maps.Keys(s.logs)) {
		all = append(all, s.logs[id]...)
	}
	lines, err := eventlog.Encode(all)
	if err == nil {
		err = s.exec(ctx, writeScript, s.file, bytes.NewReader(lines), nil)
	}
	s.inStep = err == nil
	return err
}

func (s *storage) Load(_ context.Context, id string) ([]builtin.Event, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.logs[id]), nil
}

func (s *storage) List(context.Context) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.logs)), nil
}

func (s *storage) Delete(ctx context.Context, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.logs, id)
	return s.rewrite(ctx)
}

func (s *storage) exec(ctx context.Context, script, file string, stdin io.Reader, stdout io.Writer) error {
	command := cliagent.Shell(script, file)
	command.Stdin, command.Stdout = stdin, stdout
	return cliagent.Do(ctx, s.sandbox, "a command on the session's file", command)
}
