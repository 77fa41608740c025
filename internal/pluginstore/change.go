package pluginstore

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// Turn is one process's sole right to change the store. Readers need none, since
// each change ends in a rename.
type Turn struct {
	lock *flock.Flock
	// work has what is on its way in or out. The next turn clears what a crash leaves.
	work string
}

// Begin takes the turn, and calls waiting first if another process has it. It must be ended.
func Begin(ctx context.Context, waiting func()) (*Turn, error) {
	if !filepath.IsAbs(Dir()) {
		return nil, errors.New("there is no folder for plugins: set HOME or XDG_DATA_HOME to an absolute path")
	}
	if err := os.MkdirAll(Dir(), 0o755); err != nil {
		return nil, err
	}
	t := &Turn{lock: flock.New(filepath.Join(Dir(), ".lock")), work: filepath.Join(Dir(), ".work")}
	taken, err := t.lock.TryLock()
	if err == nil && !taken {
		waiting()
		_, err = t.lock.TryLockContext(ctx, 50*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", Dir(), err)
	}
	if err := errors.Join(files.RemoveAll(t.work), os.Mkdir(t.work, 0o755)); err != nil {
		t.End()
		return nil, err
	}
	return t, nil
}

// End gives the turn up.
func (t *Turn) End() {
	_ = files.RemoveAll(t.work) // The next turn tries again.
	_ = t.lock.Unlock()
}

// Scratch makes a folder that lasts until the end of the turn.
func (t *Turn) Scratch() (string, error) {
	dir := t.unusedName()
	return dir, os.Mkdir(dir, 0o755)
}

func (t *Turn) unusedName() string { return filepath.Join(t.work, rand.Text()[:12]) }

// Add moves a Scratch folder into the store as the files of p, unless they are there
// already. It changes nothing that is in use.
func (t *Turn) Add(name string, p Package, content string) (Package, error) {
	if p.Pinned {
		if hash, err := Hash(content); err != nil || !slices.Contains(p.Hashes, hash) {
			return p, refusal.Errorf("the plugin %s changed its own files when it was started, so no pin could hold and nothing was installed: have it write elsewhere (for Python, use -B), or install it without a pin", name)
		}
	}
	for _, twin := range Packages(name) {
		if twin.Hashes.Of(FilesScheme) == p.Hashes.Of(FilesScheme) && twin.Intact() {
			p.dir, p.Pinned = twin.dir, p.Pinned || twin.Pinned
			return p, p.writeReceipt()
		}
	}
	staged, err := t.Scratch()
	if err != nil {
		return p, err
	}
	p.dir = staged
	parent := filepath.Join(Dir(), packagesDir, name)
	if err := errors.Join(os.Rename(content, filepath.Join(staged, filesDir)), p.writeReceipt(), os.MkdirAll(parent, 0o755)); err != nil {
		return p, err
	}
	p.dir = filepath.Join(parent, filepath.Base(staged))
	return p, os.Rename(staged, p.dir)
}

func (p Package) writeReceipt() error {
	receipt, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return files.Replace(filepath.Join(p.dir, receiptFile), receipt, 0o666)
}

// Link puts a package into general use. Of the others it keeps those that are
// pinned, and the one that it replaces, which may be running.
func (t *Turn) Link(name string, p Package) error {
	link, staged := filepath.Join(Dir(), Prefix+name), t.unusedName()
	replaced, _ := Linked(link)
	target, _ := files.Within(Dir(), p.Path())
	if err := os.Symlink(target, staged); err != nil {
		return err
	}
	if err := os.Rename(staged, link); err != nil || replaced.dir == p.dir {
		return err
	}
	for _, old := range Packages(name) {
		if !old.Pinned && !slices.Contains([]string{p.dir, replaced.dir}, old.dir) {
			_ = os.Rename(old.dir, t.unusedName()) // If it stays it only takes up room.
		}
	}
	return nil
}

// Remove takes out all that the store has of a plugin, and reports whether it had any.
func (t *Turn) Remove(name string) (removed bool, err error) {
	for _, path := range []string{filepath.Join(Dir(), Prefix+name), filepath.Join(Dir(), packagesDir, name)} {
		if err := os.Rename(path, t.unusedName()); err == nil {
			removed = true
		} else if !files.Absent(err) {
			return removed, err
		}
	}
	return removed, nil
}
