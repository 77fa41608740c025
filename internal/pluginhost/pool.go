package pluginhost

import (
	"context"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

// running has the plugins of this host process. Each is started on first use, shared
// by all runs, and stopped when the last lets go.
var running = struct {
	sync.Mutex
	at map[identity]*shared
}{at: map[identity]*shared{}}

// identity is what runs must agree on to share a process.
type identity struct {
	location Location
	// searchPath differs for a repository whose own programs are on the user's PATH.
	searchPath string
}

type shared struct {
	identity
	users  int // guarded by running
	cancel context.CancelFunc

	ready   chan struct{}
	process *process
	err     error
}

func acquire(ctx context.Context, location Location, checkout string) (*shared, error) {
	id := identity{location, strings.Join(files.SearchPath(checkout), ":")}
	running.Lock()
	s := running.at[id]
	if s == nil || s.broken() {
		// The start belongs to all who wait for it, not to the first.
		starting, cancel := context.WithCancel(context.WithoutCancel(ctx))
		s = &shared{identity: id, cancel: cancel, ready: make(chan struct{})}
		running.at[id] = s
		go func() {
			defer close(s.ready)
			s.process, s.err = launch(starting, location.Path, pluginEnv(checkout))
		}()
	}
	s.users++
	running.Unlock()

	var err error
	select {
	case <-s.ready:
		err = s.err
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		s.release()
		return nil, err
	}
	keepIfAsked(ctx, s)
	return s, nil
}

// retain adds a user to a plugin that has one.
func (s *shared) retain() *shared {
	running.Lock()
	defer running.Unlock()
	s.users++
	return s
}

func (s *shared) broken() bool {
	return isClosed(s.ready) && (s.err != nil || s.process.dead())
}

func (s *shared) release() {
	running.Lock()
	s.users--
	last := s.users == 0
	if last && running.at[s.identity] == s {
		delete(running.at, s.identity)
	}
	running.Unlock()
	if !last {
		return
	}
	s.cancel()
	if <-s.ready; s.process != nil {
		s.process.stop()
	}
}
