package core

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/mirror"
	"github.com/sandcastle-go/sandcastle/core/internal/registry"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// keptFor is how long a sandbox with work in it is asked to last.
const keptFor = 24 * time.Hour

// isolatedSandbox is a sandbox that has the only copy of its work until that is
// synced out. Its methods do nothing on a nil one, which shares the host's files.
type isolatedSandbox struct {
	tree     *worktree.Worktree
	record   *store.Sandbox
	checkout string
	mirror   *mirror.Mirror

	// provider is set once the sandbox has been attached to afresh, and must be closed.
	provider *pluginhost.Provider
	box      *pluginhost.Box
	// current is set while no command has run since the last sync out.
	current, gone atomic.Bool
	// stranded is set if the last sync out failed.
	stranded bool
}

func newIsolated(tree *worktree.Worktree, record *store.Sandbox, checkout string) *isolatedSandbox {
	return &isolatedSandbox{tree: tree, record: record, checkout: checkout, mirror: &mirror.Mirror{
		Record: filepath.Join(sandboxStateDir(tree, record.ID), "mirror.json"),
	}}
}

// used notes a command, which has ended with err.
func (s *isolatedSandbox) used(err error) {
	if s == nil {
		return
	}
	s.current.Store(false)
	if pluginhost.Class(err) == sdk.FailureGone {
		s.gone.Store(true)
	}
}

// syncIn brings the sandbox up to date with the host's worktree.
func (s *isolatedSandbox) syncIn(ctx context.Context, r *request, log *runLog) error {
	if s == nil {
		return nil
	}
	log.phase(event.PhaseSync, "")
	how := s.mirror.Push
	if !s.mirror.Filled() {
		how = s.mirror.Fill
	}
	ctx = watchdog.With(ctx, timeout("syncing into the sandbox", "copy-timeout", r.CopyTimeout))
	if err := s.sync(ctx, how, &transfer{record: log.record}); err != nil {
		return &SandboxError{Sandbox: s.record.Provider, Err: fmt.Errorf("syncing in: %w", err)}
	}
	return nil
}

// mayHaveMore reports whether the run's own syncs may have left something to fetch.
func (s *isolatedSandbox) mayHaveMore() bool { return s != nil && !s.current.Load() && !s.stranded }

// syncOut fetches the sandbox's work, over a new connection if the old one fails.
func (s *isolatedSandbox) syncOut(ctx context.Context, r *request, record func(event.Event)) (err error) {
	if s == nil || s.gone.Load() || !s.tree.Begun() || !s.mirror.Filled() {
		return nil
	}
	ctx = r.collecting(ctx)
	if s.box != nil {
		err = s.sync(ctx, s.mirror.Pull, &transfer{record: record, out: true})
	}
	if _, cut := errors.AsType[*mirror.LinkError](err); s.box == nil || cut && !s.gone.Load() {
		if attachErr := s.attach(ctx, record); attachErr == nil {
			err = s.sync(ctx, s.mirror.Pull, &transfer{record: record, out: true})
		} else if s.used(attachErr); err == nil || s.gone.Load() {
			err = attachErr
		}
	}
	if s.stranded = err != nil; s.stranded {
		return &SandboxError{Sandbox: s.record.Provider, Err: fmt.Errorf("syncing out of %s: %w", s.record.ID, err)}
	}
	s.current.Store(true)
	return nil
}

// attach opens the provider again, since its plugin may be what has failed.
func (s *isolatedSandbox) attach(ctx context.Context, record func(event.Event)) error {
	provider, err := pluginhost.Open(ctx, pluginhost.Sandbox, s.record.Provider, pluginhost.Place{Checkout: s.checkout, Project: s.tree.ProjectDir()})
	if err != nil {
		return err
	}
	s.release()
	if s.provider = provider; !provider.Description.GetSandbox().GetAttach() {
		return errors.New("its provider cannot attach to it")
	}
	ctx, watch := watchdog.Step(ctx)
	defer watch.Stop()
	box, err := provider.Attach(ctx, s.record.Options, sandboxRef(s.tree, *s.record), func(text string) {
		watch.Touch()
		record(event.Event{Kind: event.KindNotice, Text: text})
	})
	if err == nil {
		s.box = box
	}
	return err
}

func (s *isolatedSandbox) release() {
	if s != nil && s.provider != nil {
		s.provider.Close()
	}
}

func (s *isolatedSandbox) sync(ctx context.Context, how func(context.Context, mirror.Sync) error, t *transfer) error {
	tree, err := s.tree.Mirrored(ctx)
	if err != nil {
		return err
	}
	t.shown = time.Now()
	link := mirror.Link{Exec: s.box.Exec, Far: path.Join(string(s.box.GetHome()), ".sandcastle-"+s.record.ID), Moved: t.moved}
	err = how(ctx, mirror.Sync{Worktree: tree, Link: link, Warn: s.tree.Warn})
	s.used(err)
	t.end()
	return err
}

// keep hands a sandbox whose work could not be fetched over to the user, and says
// so. It returns nil if there is nothing to keep.
func (s *isolatedSandbox) keep(ctx context.Context, provider *pluginhost.Provider, db *store.Store) error {
	if s == nil || !s.stranded || s.gone.Load() {
		return nil
	}
	if s.provider != nil {
		provider = s.provider
	}
	traits, record := provider.Description.GetSandbox(), s.record
	if s.box != nil {
		_ = s.box.Detach(ctx) // The plugin's end does the same.
	}
	kept := registry.Record{
		ID: record.ID, Provider: record.Provider, Options: record.Options, Handle: record.Handle, Repository: s.checkout,
		Note: "has work for the branch " + s.tree.Branch() + " that could not be synced out",
	}
	until := ""
	if traits.GetLifetimes() {
		until = ", perhaps for a few minutes only"
		if end, err := provider.Extend(ctx, record.Options, sandboxRef(s.tree, *record), keptFor); err == nil {
			kept.EndsAt, until = end, ", until "+end.Local().Format("2006-01-02 15:04")
		}
	}
	err := registry.Add(ctx, kept)
	if err == nil {
		err = forgetSandbox(db, s.tree, record.ID)
	}
	return errors.Join(&KeptSandboxError{Sandbox: record.Provider, ID: record.ID, until: until, reachable: traits.GetAttach()}, err)
}
