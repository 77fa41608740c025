package builtin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/turnstile"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/model"
)

// storeTimeout bounds a write to the storage, which no cancellation cuts short.
const storeTimeout = time.Minute

var validID = regexp.MustCompile(`^[a-zA-Z0-9][\w-]{0,99}$`)

func checkID(id string) error {
	if !validID.MatchString(id) {
		return fmt.Errorf("%.140q: %w", id, ErrNoSession)
	}
	return nil
}

// Session is one conversation. It is safe for concurrent use, and its turns never
// overlap: each call that changes it waits for those before.
type Session struct {
	agent *Agent
	id    string
	role  role
	kit

	life context.Context
	end  context.CancelCauseFunc
	// turn is held by whatever changes the conversation, and guards gauge.
	turn    turnstile.Turnstile
	gauge   gauge
	closing sync.Once
	// spilling keeps two equal results from being stored under one name.
	spilling sync.Mutex

	// recording keeps events in order on their way to the storage and the subscribers.
	recording sync.Mutex
	seq       int

	mu      sync.Mutex
	history *history
	pending pending
}

// session opens a stored session, or a new one if id is empty.
func (a *Agent) session(ctx context.Context, id string, r role) (*Session, error) {
	a.opening.Lock()
	defer a.opening.Unlock()
	if err := context.Cause(a.life); err != nil {
		return nil, err
	}
	a.mu.Lock()
	s := a.open[id]
	a.mu.Unlock()
	if s != nil && s.life.Err() == nil {
		return s, checkParent(id, s.role.parentID(), r)
	}
	s = &Session{agent: a, id: id, role: r, turn: turnstile.New(), gauge: newGauge(a.model.Budget()), history: newHistory()}
	s.life, s.end = context.WithCancelCause(a.life)
	if err := s.begin(ctx); err != nil {
		s.Close()
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open[s.id] = s
	return s, nil
}

func (s *Session) begin(ctx context.Context) error {
	if s.id == "" {
		s.id = strings.ToLower(rand.Text())
		if err := s.equip(ctx); err != nil {
			return err
		}
		return s.record(ctx, Event{Kind: KindSession, Version: formatVersion})
	}
	events, err := s.agent.load(ctx, s.id)
	if err == nil {
		err = checkParent(s.id, events[0].Parent, s.role)
	}
	if err != nil {
		return err
	}
	s.seq, s.history = len(events), replay(events)
	return s.equip(ctx)
}

func checkParent(id, parent string, r role) error {
	switch {
	case parent == r.parentID():
		return nil
	case r.parent == nil:
		return fmt.Errorf("the session %s is a subagent's: resume %s, which started it", id, parent)
	}
	return fmt.Errorf("%s is no subagent of this session: %w", id, ErrNoSession)
}

// ID is for [Agent.Resume].
func (s *Session) ID() string { return s.id }

// Send runs one turn: the model works until it has no more calls to make. A turn that
// fails returns its result so far, and the session can go on. The error wraps an
// [sdk.Failure] if the endpoint is the cause.
func (s *Session) Send(ctx context.Context, prompt string) (result Result, err error) {
	if strings.TrimSpace(prompt) == "" || len(prompt) > maxPromptBytes {
		return result, fmt.Errorf("a prompt must have some text, and at most %d MiB: put the bulk in a file", maxPromptBytes>>20)
	}
	err = s.alone(ctx, func(ctx context.Context) error {
		result, err = s.runTurn(ctx, prompt)
		return err
	})
	return result, err
}

// Clear forgets the conversation, and keeps the id and the files.
func (s *Session) Clear(ctx context.Context) error {
	return s.alone(ctx, func(ctx context.Context) error { return s.record(ctx, Event{Kind: KindClear}) })
}

// Close stops the session's turn and its subagents, and returns when they have ended.
// It stays in the storage. It may be called twice.
func (s *Session) Close() error {
	s.end(ErrClosed)
	s.closing.Do(func() {
		s.turn.Lock()
		s.turn.Leave()
		for _, extension := range s.extensions {
			if extension.close != nil {
				extension.close()
			}
		}
		<-s.settled()
		s.agent.mu.Lock()
		defer s.agent.mu.Unlock()
		if s.agent.open[s.id] == s {
			delete(s.agent.open, s.id)
		}
	})
	return nil
}

// alone runs work between turns, under a context that also ends with the session.
func (s *Session) alone(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(context.Cause(s.life)) })()
	if err := s.turn.Enter(ctx); err != nil {
		return err
	}
	defer s.turn.Leave()
	if err := context.Cause(s.life); err != nil {
		return err
	}
	return work(ctx)
}

var errNotStored = errors.New("the session could not be stored")

// record is the one way in which a session changes: the events are stored, then applied,
// then published.
func (s *Session) record(ctx context.Context, events ...Event) error {
	s.recording.Lock()
	defer s.recording.Unlock()
	if err := context.Cause(s.life); errors.Is(err, errNotStored) {
		return err
	}
	for i := range events {
		e := &events[i]
		e.Seq, e.Session, e.Parent, e.Time = s.seq+1+i, s.id, s.role.parentID(), time.Now().UTC()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	if err := s.agent.options.Storage.Append(ctx, s.id, events); err != nil {
		// Only the storage knows how many it took, so the session must be resumed from there.
		err = fmt.Errorf("%w: %w", errNotStored, err)
		s.end(err)
		return err
	}
	s.seq += len(events)
	s.mu.Lock()
	for _, event := range events {
		s.history.apply(event)
	}
	s.mu.Unlock()
	var err error
	for _, event := range events {
		err = errors.Join(err, s.agent.publish(event))
	}
	return err
}

func (s *Session) announce(event Event) {
	event.Session, event.Parent = s.id, s.role.parentID()
	s.agent.announce(event)
}

func (s *Session) notice(text string) { s.announce(Event{Kind: KindNotice, Text: text}) }

func (s *Session) messages() []model.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.history.messages
}
