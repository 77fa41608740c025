package bridgehost

import (
	"fmt"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/bridge"
)

const (
	// sweepEvery is for what other servers leave behind.
	sweepEvery = time.Minute
	// A session that could not be collected is left alone for so long.
	retryAfter = 15 * time.Minute
)

// collect destroys each session that nobody has been attached to for its lifetime.
func (h *Host) collect() {
	failed := map[lease]time.Time{}
	for h.running.Err() == nil {
		next := time.Now().Add(sweepEvery)
		for _, shelf := range h.shelf.neighbours() {
			for _, l := range shelf.leases() {
				if time.Since(failed[l]) < retryAfter {
					continue
				}
				delete(failed, l)
				switch end, err := h.sweep(l); {
				case err == nil && !end.IsZero() && end.Before(next):
					next = end
				case err != nil && h.running.Err() == nil && codeOf(err) != bridge.CodeGone && codeOf(err) != bridge.CodeConflict:
					failed[l] = time.Now()
					h.warn(fmt.Errorf("the bridge's session %s could not be collected: %w", l.id, err))
				}
			}
		}
		select {
		case <-time.After(time.Until(next)):
		case <-h.sweepSoon:
		case <-h.running.Done():
		}
	}
}

// sweep returns when a session is due, if it has an end that is yet to come.
func (h *Host) sweep(l lease) (end time.Time, err error) {
	t, err := l.read()
	h.mu.Lock()
	s := h.sessions[l]
	inUse := s != nil && (len(s.attached) > 0 || t.EndsAt.IsZero() && len(s.turn) > 0)
	h.mu.Unlock()
	if err != nil || inUse {
		return time.Time{}, err
	} else if t.EndsAt.After(time.Now()) {
		return t.EndsAt, nil
	}
	return time.Time{}, h.with(h.running, l, 10*time.Millisecond, func(s *session) error {
		switch t, err := s.read(); {
		case err != nil || len(s.attached) > 0 || t.EndsAt.After(time.Now()):
			return err
		case t.EndsAt.IsZero(): // Its server died, and its client may yet come back.
			return h.renew(s, t)
		}
		return h.destroy(h.running, s)
	})
}

func (h *Host) warn(err error) {
	if err != nil {
		h.options.Warn(err.Error())
	}
}
