package pluginhost

import (
	"context"
	"sync"
)

// running has the plugins of this host process, by location. Each is started on first
// use, shared by all runs, and stopped when the last lets go.
var running = struct {
	sync.Mutex
	at map[Location]*shared
}{at: map[Location]*shared{}}

type shared struct {
	location Location
	users    int // guarded by running
	cancel   context.CancelFunc

	ready   chan struct{}
	process *process
	err     error
}

func acquire(ctx context.Context, location Location, checkout string) (*shared, error) {
	running.Lock()
	s := running.at[location]
	if s == nil || s.broken() {
		// The start belongs to all who wait for it, not to the first.
		starting, cancel := context.WithCancel(context.WithoutCancel(ctx))
		s = &shared{location: location, cancel: cancel, ready: make(chan struct{})}
		running.at[location] = s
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
	select {
	case <-s.ready:
		return s.err != nil || s.process.dead()
	default:
		return false
	}
}

func (s *shared) release() {
	running.Lock()
	s.users--
	last := s.users == 0
	if last && running.at[s.location] == s {
		delete(running.at, s.location)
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
