package core

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/sessions"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// A sandbox on this machine ends with its host, and takes the agent's session along. So
// while the agent works, a draft of that is kept, from which the run can be resumed.
const (
	draftInterval = 2 * time.Second
	// draftShare is how many times as long as a copy took the next one waits.
	draftShare = 50
)

// keepDrafts copies the agent's session to the host now and then, until stop is called.
func (a *agent) keepDrafts(ctx context.Context) (stop func()) {
	if !a.request.resumable || !a.request.agent.Description.GetAgent().GetSessions() {
		return func() {}
	}
	secrets := a.log.secretValues()
	a.log.advance(func(p *progress) { p.Secrets = len(secrets) })
	ctx, cancel := context.WithCancel(ctx)
	stopped, situation := make(chan struct{}), a.situation()
	go func() {
		defer close(stopped)
		// An agent may write its session after it has spoken, so each event is worth two copies.
		var seen [2]int64
		for pause := draftInterval; ; {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return
			}
			id, events := a.log.session()
			if pause = draftInterval; id != "" && events != seen[0] {
				began := time.Now()
				// If it fails, as before the agent has written any, the last one stays.
				if a.request.saveDraft(ctx, situation, id, secrets, a.exec) == nil {
					seen = [2]int64{seen[1], events}
				}
				pause = max(pause, draftShare*time.Since(began))
			}
		}
	}()
	return func() { cancel(); <-stopped }
}

func (r *request) saveDraft(ctx context.Context, situation *pb.Situation, id string, secrets []string, exec wire.Handler) error {
	location, _, err := r.locateSession(ctx, situation, id)
	if err != nil {
		return err
	}
	return r.sessions().SaveDraft(id, r.id, func(file io.Writer) error {
		masked := sessions.Mask(file, secrets)
		return errors.Join(r.errand(ctx, exec, location.GetExport(), nil, masked), masked.Flush())
	})
}

// captured records that the host's store has a session, which makes its draft old.
func (a *agent) captured(id string) {
	if a.request.resumable {
		a.log.advance(func(p *progress) { p.Session = id })
		_ = os.Remove(a.request.sessions().DraftPath(id, a.request.id)) // There may be none.
	}
}

// restoreDraft has the agent go on in a draft. The agent chose the id, so unless the
// run owns that, a session which the host has under it is never replaced.
func (a *agent) restoreDraft(ctx context.Context, id string, owned bool) error {
	store := a.request.sessions()
	location, _, err := a.request.locateSession(ctx, a.situation(), id)
	if err != nil {
		return err
	}
	file, err := os.Open(store.DraftPath(id, a.request.id))
	if err != nil {
		return err
	}
	defer file.Close()
	if a.resume = id; owned {
		a.stored[id] = store.Digest(id)
	}
	return a.errand(ctx, location.GetImport(), file, io.Discard)
}
