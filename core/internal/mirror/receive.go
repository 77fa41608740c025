package mirror

import (
	"crypto/sha1" //nolint:gosec // It is git's choice.
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

const (
	incomingName = ".sandcastle-incoming"
	maxLink      = 4096
)

// receiver writes a sandbox's changes into a folder. It never follows a link, not
// even one that stays inside, since that could lead into a .git.
type receiver struct {
	*folder
	root *os.Root
	warn func(string)
	// real is the last folder that was found to be reached through no link.
	real string
}

func (f *folder) receive(changes []change, from report, warn func(string)) error {
	if len(changes) == 0 {
		return nil
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	r := &receiver{folder: f, root: root, warn: warn}
	// Deletions go first, to make way for a file where a folder was.
	for i := 0; err == nil && i < len(changes); i++ {
		if changes[i].deleted {
			err = r.remove(changes[i])
		}
	}
	for i := 0; err == nil && i < len(changes); i++ {
		if !changes[i].deleted {
			err = r.write(changes[i], from)
		}
	}
	return err
}

// firstObstacle returns the topmost of dir and the folders above it that is no
// real folder, or "" if they all are.
func (r *receiver) firstObstacle(dir string) string {
	if dir == "." || dir == r.real {
		return ""
	}
	for i := range len(dir) + 1 {
		if i == len(dir) || dir[i] == '/' {
			if info, err := r.root.Lstat(dir[:i]); err != nil || !info.IsDir() {
				return dir[:i]
			}
		}
	}
	r.real = dir
	return ""
}

// changedHere reports whether a file is somebody's work on the host, which the
// sandbox has neither seen nor done too.
func (r *receiver) changedHere(c change, info fs.FileInfo) bool {
	if !r.guarded || r.known[c.name] == stampOf(info) {
		return false
	}
	here, err := r.versionOf(c.name, info, len(c.after.id))
	return err != nil || here != c.before && here != c.after
}

// versionOf gives a file an id of so many digits.
func (r *receiver) versionOf(name string, info fs.FileInfo, digits int) (version, error) {
	hash, mode := sha1.New(), "100644" //nolint:gosec // It is git's choice.
	if digits == 2*sha256.Size {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00", info.Size())
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := r.root.Readlink(name)
		fmt.Fprint(hash, target)
		return version{"120000", hex.EncodeToString(hash.Sum(nil))}, err
	}
	if info.Mode()&0o100 != 0 {
		mode = "100755"
	}
	file, _, err := files.Open(r.root, name)
	if err != nil {
		return version{}, err
	}
	defer file.Close()
	_, err = io.Copy(hash, file)
	return version{mode, hex.EncodeToString(hash.Sum(nil))}, err
}

func (r *receiver) remove(c change) error {
	name := c.name
	if r.known[name].mode.IsDir() {
		return nil // The host itself has put a folder in its place.
	}
	defer delete(r.known, name)
	if r.firstObstacle(path.Dir(name)) != "" {
		return nil
	}
	info, err := r.root.Lstat(name)
	if err != nil || info.IsDir() || r.changedHere(c, info) {
		return nil
	}
	return r.removeWithFolders(name)
}

// removeWithFolders removes a file, and the folders that this leaves empty.
func (r *receiver) removeWithFolders(name string) error {
	if err := r.root.Remove(name); err != nil {
		return err
	}
	for dir := path.Dir(name); dir != "." && !r.keeps(dir) && r.root.Remove(dir) == nil; dir = path.Dir(dir) {
		r.real = ""
		delete(r.known, dir)
	}
	return nil
}

// keeps reports whether a folder stays when it is empty: git needs these.
func (r *receiver) keeps(dir string) bool { return !r.guarded && (dir == "refs" || dir == "objects") }

func (r *receiver) write(c change, from report) error {
	dir := path.Dir(c.name)
	for obstacle := r.firstObstacle(dir); obstacle != ""; obstacle = r.firstObstacle(dir) {
		if err := r.makeWay(change{name: obstacle}); err != nil {
			return err
		}
		if err := errors.Join(r.root.RemoveAll(obstacle), r.root.Mkdir(obstacle, 0o777)); err != nil {
			return err
		}
	}
	// Of a file's mode, git reports only whether it is a program.
	if old, err := r.root.Lstat(c.name); err == nil && (old.Mode() | c.mode).IsRegular() && old.Mode()&0o100 == c.mode&0o100 {
		c.mode = old.Mode().Perm()
	}
	incoming := path.Join(dir, incomingName)
	err := r.create(incoming, c.mode, from)
	if err == nil {
		err = r.makeWay(c)
	}
	if err == nil {
		err = r.root.Rename(incoming, c.name)
	}
	if err != nil {
		_ = r.root.Remove(incoming) // It may not have been made.
		return fmt.Errorf("writing %q: %w", c.name, err)
	}
	info, err := r.root.Lstat(c.name)
	if err == nil {
		r.known.add(c.name, stampOf(info))
	}
	return err
}

func (r *receiver) create(name string, mode fs.FileMode, from report) error {
	_ = r.root.Remove(name) // What a crash has left.
	if mode == fs.ModeSymlink {
		var target strings.Builder
		if err := from.content(&target, maxLink); err != nil {
			return err
		}
		return r.root.Symlink(target.String(), name)
	}
	file, err := r.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	return errors.Join(from.content(file, maxReport), file.Close())
}

// makeWay leaves at the change's name nothing but a file that may be replaced. What the
// sandbox has not seen is moved aside.
func (r *receiver) makeWay(c change) error {
	name := c.name
	info, err := r.root.Lstat(name)
	switch {
	case files.Absent(err):
		return nil
	case err != nil || !info.IsDir() && !r.changedHere(c, info):
		return err
	}
	if r.real = ""; !r.guarded || info.IsDir() && r.holdsNoFile(name) {
		return r.root.RemoveAll(name)
	}
	aside := name + ".host"
	for n := 2; files.Exists(path.Join(r.dir, aside)); n++ {
		aside = fmt.Sprintf("%s.host-%d", name, n)
	}
	r.warn(fmt.Sprintf("%q was changed both in the sandbox and on the host, so the host's is now %q", name, aside))
	return r.root.Rename(name, aside)
}

// dropSubmodule removes the folder of a submodule that the sandbox has deleted, if
// only its .git is left there.
func (f *folder) dropSubmodule(dir string) error {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	r := &receiver{folder: f, root: root}
	if r.firstObstacle(dir) != "" {
		return nil
	}
	entries, err := files.List(root, dir)
	if err != nil || len(entries) != 1 || entries[0].Name() != ".git" {
		return err
	}
	return r.removeWithFolders(path.Join(dir, ".git"))
}

func (r *receiver) holdsNoFile(dir string) bool {
	entries, err := files.List(r.root, dir)
	return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !entry.IsDir() || !r.holdsNoFile(path.Join(dir, entry.Name()))
	})
}
