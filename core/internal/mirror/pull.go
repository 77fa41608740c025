package mirror

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/internal/capped"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

const (
	// maxReport is how much one repository may send at a time.
	maxReport = 64 << 30
	// maxNested is how many nested repositories get a warning.
	maxNested = 10
)

// Filled reports whether Fill has succeeded, in this process or one that has died.
func (m *Mirror) Filled() bool { return files.Exists(m.Record) }

// Pull fetches what has changed in the sandbox: its git directories, and the files
// that its git does not ignore. It may follow the Fill of a process that has died.
func (m *Mirror) Pull(ctx context.Context, s Sync) error {
	seen, err := m.load()
	if err != nil {
		return err
	}
	if m.files == nil {
		m.files = &folder{dir: s.Dir, guarded: true, known: stamps{}}
	}
	// Submodules go first, so that no commit points to one that is missing.
	for _, r := range slices.Backward(s.Repositories) {
		before, filled := seen.Trees[r.Private.Position]
		if !filled {
			continue
		}
		if seen.Trees[r.Private.Position], err = m.fetch(ctx, s, r, "changes", before); err != nil {
			return err
		}
		if err := m.save(seen); err != nil {
			return err
		}
	}
	return nil
}

// fetch asks how a repository differs from the trees that the host has, and brings
// the host up to date. Nothing is touched until the whole answer has come.
func (m *Mirror) fetch(ctx context.Context, s Sync, r Repository, verb string, before trees) (trees, error) {
	spool, err := os.CreateTemp(filepath.Dir(m.Record), "incoming-")
	if err != nil {
		return trees{}, err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil {
		return trees{}, err
	}
	args := []string{verb, s.far(r), before.Objects, before.Git, before.Files, "./" + r.Path}
	for _, other := range s.Repositories {
		if rel, inside := files.Within(r.Path, other.Path); inside && rel != "." && !other.Gone {
			args = append(args, rel)
		}
	}
	bounded := &capped.Writer{To: spool, Limit: maxReport, Err: fmt.Errorf("its changes are above the limit of %d GiB: have git ignore what is generated", maxReport>>30)}
	if err := s.run(ctx, nil, bounded, args...); err != nil {
		return trees{}, err
	}
	answer := report{bufio.NewReaderSize(io.NewSectionReader(spool, 0, maxReport), maxLine)}
	_, deleted := answer.remark("deleted")
	m.warnOfNested(answer, s, r)
	now, err := m.apply(answer, s, r)
	if err == nil && deleted && !r.Gone && r.Path != "." {
		err = m.files.dropSubmodule(r.Path)
	}
	return now, err
}

func (m *Mirror) warnOfNested(answer report, s Sync, r Repository) {
	for dir, found := answer.remark("nested"); found; dir, found = answer.remark("nested") {
		if dir = path.Join(r.Path, dir); len(m.nested) < maxNested && !slices.Contains(m.nested, dir) {
			m.nested = append(m.nested, dir)
			s.Warn(fmt.Sprintf("%.300q is a repository of its own in the sandbox: its files come back, but not its .git, with any commits there", dir))
		}
	}
}

func (m *Mirror) apply(answer report, s Sync, r Repository) (now trees, err error) {
	private := m.gits[r.Path]
	if private == nil {
		private = &folder{dir: r.Private.Shared(), known: stamps{}}
	}
	for _, section := range []struct {
		name, prefix string
		to           *folder
		tree         *string
	}{{"objects", "objects", private, &now.Objects}, {"git", ".", private, &now.Git}, {"files", r.Path, m.files, &now.Files}} {
		var changes []change
		if *section.tree, changes, err = answer.section(section.name, section.prefix); err != nil {
			return now, err
		}
		if section.to == m.files && r.Gone {
			break
		}
		if err := section.to.receive(changes, answer, s.Warn); err != nil {
			return now, err
		}
	}
	// Whatever the host has of it is stale, and must not be sent back.
	if r.Private.Operation() == "" {
		delete(private.known, "index")
	}
	return now, r.Private.DropIdleIndex()
}
