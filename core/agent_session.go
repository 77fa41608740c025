package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/core/internal/sessions"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

func (r *request) sessions() sessions.Store { return sessions.For(r.project.Repo, r.agent.Name()) }

// locateSession's host path is empty unless the agent keeps its sessions there.
func (r *request) locateSession(ctx context.Context, situation *pb.Situation, id string) (*pb.LocateSessionResponse, string, error) {
	if err := sessions.CheckID(id); err != nil {
		return nil, "", err
	}
	location, err := r.agent.LocateSession(ctx, r.agent.options.JSON, situation, id)
	if hostPath := string(location.GetHostPath()); filepath.IsAbs(hostPath) {
		return location, hostPath, err
	}
	return location, "", err
}

// findSession refuses a session to resume that the host does not have.
func (r *request) findSession(ctx context.Context) error {
	id := r.ResumeSession
	if id == "" || files.Exists(r.sessions().Path(id)) || r.sandbox.unconfined() {
		return nil
	}
	_, hostPath, err := r.locateSession(ctx, &pb.Situation{}, id)
	if err != nil || files.Exists(hostPath) {
		return err
	}
	return refusal.Errorf("%s %s: %w in this repository; give the sessionId of an earlier run, with the same --agent", r.agent.Name(), id, ErrNoSession)
}

// restoreSession puts the session to resume into the sandbox.
func (a *agent) restoreSession(ctx context.Context) error {
	if a.resume == "" {
		return nil
	}
	if err := a.restore(ctx, a.resume); err != nil {
		return fmt.Errorf("restoring the session %s: %w", a.resume, err)
	}
	return nil
}

func (a *agent) restore(ctx context.Context, id string) error {
	store := a.request.sessions()
	location, hostPath, err := a.request.locateSession(ctx, a.situation(), id)
	if err == nil && hostPath != "" {
		err = store.Adopt(id, hostPath)
	}
	a.stored[id] = store.Digest(id)
	// In the user's own home, a session that is there already may be ahead of ours.
	if err != nil || a.sandbox.request.sandbox.unconfined() && a.errand(ctx, location.GetExport(), nil, io.Discard) == nil {
		return err
	}
	file, err := store.Open(id)
	if err != nil {
		return err
	}
	defer file.Close()
	return a.errand(ctx, location.GetImport(), file, io.Discard)
}

// captureSession stores the iteration's session on the host, and where the
// agent's own program there can open it.
func (a *agent) captureSession(ctx context.Context) error {
	r, id := a.request, a.iteration().SessionID
	if id == "" || !r.agent.Description.GetAgent().GetSessions() {
		return nil
	}
	location, hostPath, err := r.locateSession(ctx, a.situation(), id)
	if err != nil {
		return err
	}
	store := r.sessions()
	publish := hostPath != "" && !a.sandbox.request.sandbox.unconfined()
	export := func(file io.Writer) error {
		masked := sessions.Mask(file, a.log.secretValues())
		return errors.Join(a.errand(ctx, location.GetExport(), nil, masked), masked.Flush())
	}
	// Another run, or the user, may have gone on with the session meanwhile. And the
	// agent chooses the id, so it could name one that was never its own.
	if store.Digest(id) != a.stored[id] || publish && !store.InStep(id, hostPath) {
		aside, err := store.SaveAside(id, r.id, export)
		return cmp.Or(err, fmt.Errorf("the host has other turns under that id, so this run's are in %s; runs at the same time need --fork-session", aside))
	}
	if err := store.Save(id, export); err != nil {
		return err
	}
	a.stored[id] = store.Digest(id)
	a.iteration().SessionFilePath = store.Path(id)
	a.captured(id)
	if publish {
		if err := store.Publish(id, hostPath); err != nil {
			a.log.warn(fmt.Sprintf("the session can be resumed here, but not by %s on the host: %v", r.agent.Name(), err))
		}
	}
	return nil
}
