// Package mirror keeps a worktree, and its private git directories, alike on the
// host and in a sandbox that shares nothing with it. All else can then treat that
// sandbox as one that has them mounted.
//
// It needs nothing of a provider but commands, and trusts nothing that they print.
package mirror

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"

	"github.com/sandcastle-go/sandcastle/core/internal/privategit"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// Worktree is the host's side.
type Worktree struct {
	Dir string
	// Repositories are the top, and then its submodules, parents first.
	Repositories []Repository
}

// Repository is the top of a worktree, or a submodule in it.
type Repository struct {
	// Path is relative to the worktree.
	Path    string
	Private *privategit.Dir
	// Gone is set if its working tree has been deleted on the host.
	Gone bool
}

// Mirror is the bond between a worktree and one sandbox. It is for one goroutine
// at a time.
type Mirror struct {
	// Record is the file in which it notes what the host has fetched.
	Record string

	files *folder
	// gits has each repository's private git directory, and lent the tips of the
	// history that it was last given.
	gits map[string]*folder
	lent map[string][]string
	// nested are the nested repositories that the user has been told of.
	nested []string
}

// Sync is one use of a Mirror.
type Sync struct {
	Worktree
	Link
	Warn func(string)
}

const recordVersion = 1

// record has, by a repository's position, the trees that the sandbox last reported.
type record struct {
	Version int           `json:"version"`
	Trees   map[int]trees `json:"trees"`
}

type trees struct {
	Objects string `json:"objects"`
	Git     string `json:"git"`
	Files   string `json:"files"`
}

func (m *Mirror) load() (record, error) {
	var r record
	text, err := os.ReadFile(m.Record)
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err == nil && r.Version != recordVersion {
		err = fmt.Errorf("%s has version %d, and this Sandcastle reads %d: upgrade Sandcastle", m.Record, r.Version, recordVersion)
	}
	return r, err
}

func (m *Mirror) save(r record) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return files.Replace(m.Record, text, 0o600)
}

// Fill gives a new sandbox the worktree, with its history and its edits.
func (m *Mirror) Fill(ctx context.Context, s Sync) error {
	m.files = &folder{dir: s.Dir, guarded: true, known: stamps{}}
	m.gits, m.lent = map[string]*folder{}, map[string][]string{}
	repositories := s.present()
	now, err := scan(ctx, s.Dir, s.isPointer)
	if err == nil {
		err = s.install(ctx)
	}
	for i := 0; err == nil && i < len(repositories); i++ {
		err = m.checkOut(ctx, s, repositories[i], now)
	}
	if err == nil {
		err = m.files.send(ctx, s.Link, ".", now)
	}
	m.files.inUse = true
	first := record{Version: recordVersion, Trees: map[int]trees{}}
	for i := 0; err == nil && i < len(repositories); i++ {
		first.Trees[repositories[i].Private.Position], err = m.fetch(ctx, s, repositories[i], "begin", trees{})
	}
	if err != nil {
		return err
	}
	return m.save(first)
}

// checkOut has the sandbox make from a pack the files that git can, which are then known.
func (m *Mirror) checkOut(ctx context.Context, s Sync, r Repository, now stamps) error {
	repo := r.Private.Repo
	m.gits[r.Path] = &folder{dir: r.Private.Shared(), known: stamps{}}
	_, head, err := repo.Head(ctx)
	if err == nil {
		err = r.Private.DropIdleIndex()
	}
	if err == nil {
		err = m.sendGit(ctx, s, r)
	}
	if err == nil {
		err = m.lend(ctx, s, r, []string{head}, "check_out", "./"+r.Path, head)
	}
	if err != nil {
		return err
	}
	plain, others, err := repo.CheckedOut(ctx)
	for _, name := range plain {
		if name = path.Join(r.Path, name); now[name] != (stamp{}) {
			m.files.known.add(name, now[name])
		}
	}
	for _, name := range others {
		m.files.known.add(path.Join(r.Path, name), outdated)
	}
	return err
}

// Push sends what has changed on the host since Fill, Push or Pull last saw it.
func (m *Mirror) Push(ctx context.Context, s Sync) error {
	sent, exec := false, s.Exec
	s.Exec = func(ctx context.Context, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
		sent = true
		return exec(ctx, start, stdio)
	}
	for _, r := range s.present() {
		if err := m.lend(ctx, s, r, nil, "borrow"); err != nil {
			return err
		}
		if err := m.sendGit(ctx, s, r); err != nil {
			return err
		}
	}
	now, err := scan(ctx, s.Dir, s.isPointer)
	if err == nil {
		err = m.files.send(ctx, s.Link, ".", now)
	}
	if err != nil || !sent {
		return err
	}
	// The record must have what was sent, or the agent could undo that unnoticed.
	return m.Pull(ctx, s)
}

func (m *Mirror) sendGit(ctx context.Context, s Sync, r Repository) error {
	now, err := scan(ctx, r.Private.Shared(), func(string) bool { return false })
	if err != nil {
		return err
	}
	return m.gits[r.Path].send(ctx, s.Link, s.far(r, "git"), now)
}

func (w Worktree) present() (present []Repository) {
	for _, r := range w.Repositories {
		if !r.Gone {
			present = append(present, r)
		}
	}
	return present
}

// isPointer reports whether a path is the .git of one of the repositories, which
// differs between the two sides.
func (w Worktree) isPointer(name string) bool {
	for _, r := range w.Repositories {
		if path.Base(name) == ".git" && path.Dir(name) == r.Path {
			return true
		}
	}
	return false
}
