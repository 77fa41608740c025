package builtin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// SessionInfo describes a stored session.
type SessionInfo struct {
	ID string
	// Parent is set for a subagent's.
	Parent string
	// Title is the start of its first prompt.
	Title                string
	CreatedAt, UpdatedAt time.Time
}

// Sessions lists the stored sessions, the latest first. One that cannot be read has only its ID.
func (a *Agent) Sessions(ctx context.Context) ([]SessionInfo, error) {
	ids, err := a.options.Storage.List(ctx)
	if err != nil {
		return nil, err
	}
	var all []SessionInfo
	for _, id := range ids {
		if checkID(id) != nil {
			continue
		}
		info := SessionInfo{ID: id}
		if events, err := a.load(ctx, id); err == nil {
			info.Parent, info.CreatedAt, info.UpdatedAt = events[0].Parent, events[0].Time, events[len(events)-1].Time
			if i := slices.IndexFunc(events, func(e Event) bool { return e.Kind == KindPrompt }); i >= 0 {
				info.Title = oneLine(events[i].Text, 100)
			}
		}
		all = append(all, info)
	}
	slices.SortStableFunc(all, func(x, y SessionInfo) int { return y.UpdatedAt.Compare(x.UpdatedAt) })
	return all, context.Cause(ctx)
}

// DeleteSession closes a session and removes it, with its spilled results and its subagents' sessions.
func (a *Agent) DeleteSession(ctx context.Context, id string) error {
	a.mu.Lock()
	s := a.open[id]
	a.mu.Unlock()
	if s != nil {
		s.Close()
	}
	sessions, err := a.Sessions(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(sessions, func(info SessionInfo) bool { return info.ID == id }) {
		return fmt.Errorf("%.140q: %w", id, ErrNoSession)
	}
	doomed := map[string]bool{}
	for _, info := range sessions {
		doomed[info.ID] = info.ID == id || info.Parent == id
	}
	logs, err := a.options.Storage.List(ctx)
	for _, log := range logs {
		if owner, _, _ := strings.Cut(log, spillMark); doomed[owner] && log != id {
			err = errors.Join(err, a.options.Storage.Delete(ctx, log))
		}
	}
	if err != nil {
		return err // The session stays, so that this can be tried again.
	}
	return a.options.Storage.Delete(ctx, id)
}
