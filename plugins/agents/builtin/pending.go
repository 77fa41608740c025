package builtin

import "context"

// pending is what a session has yet to do that no caller is inside of.
type pending struct {
	// holds counts work that may yet wake the session, and queued has the prompts of
	// work that has. busy counts both, and the turn that one of them is having.
	holds, busy int
	queued      []string
	// done closes when busy is 0.
	done chan struct{}

	// result is the last turn's. err is the first failure of a woken turn since the last Wait.
	result Result
	err    error
}

// Wait returns when the session's subagents have ended, and with them the turns that
// their results start. It gives the last turn's result, and the error of any such turn.
func (s *Session) Wait(ctx context.Context) (Result, error) {
	select {
	case <-s.settled():
	case <-ctx.Done():
		return Result{}, context.Cause(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.pending.err
	s.pending.err = nil
	return s.pending.result, err
}

func (s *Session) settled() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending.done == nil {
		s.pending.done = make(chan struct{})
		close(s.pending.done)
	}
	return s.pending.done
}

// hold keeps Wait and Close waiting until release is called, once. The work must end
// when the session's life does.
func (s *Session) hold() (release func()) {
	s.count(1, 1)
	return func() { s.count(-1, -1) }
}

func (s *Session) count(holds, busy int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &s.pending
	if p.busy == 0 {
		p.done = make(chan struct{})
	}
	if p.holds, p.busy = p.holds+holds, p.busy+busy; p.busy == 0 {
		close(p.done)
	}
}

// wake queues a turn with this prompt, and returns at once. Call it before the release
// of the work that it reports.
func (s *Session) wake(prompt string) {
	s.count(0, 1)
	s.mu.Lock()
	s.pending.queued = append(s.pending.queued, prompt)
	s.mu.Unlock()
	go func() {
		defer s.count(0, -1)
		err := s.alone(s.life, func(ctx context.Context) error {
			s.mu.Lock()
			next := s.pending.queued[0]
			s.pending.queued = s.pending.queued[1:]
			s.mu.Unlock()
			_, err := s.runTurn(ctx, next)
			return err
		})
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pending.err == nil {
			s.pending.err = err
		}
	}()
}

// willWake says whether another turn is to come by itself.
func (s *Session) willWake() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pending.holds > 0 || len(s.pending.queued) > 0
}
