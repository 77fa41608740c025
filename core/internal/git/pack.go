package git

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// unpackBelow is the number of objects from which a pack is kept whole, as it is
// for git's own transfers.
const unpackBelow = 100

// ObjectDirs lists the repository's object folder and, after it, every one that
// it borrows from, however indirectly.
func (r *Repo) ObjectDirs() []string {
	dirs := []string{filepath.Join(r.CommonDir, "objects")}
	for i := 0; i < len(dirs); i++ {
		for line := range strings.SplitSeq(firstLine(dirs[i], "info/alternates"), "\n") {
			if unquoted, err := strconv.Unquote(line); err == nil {
				line = unquoted
			}
			if line == "" || line[0] == '#' {
				continue
			}
			if dir, err := filepath.EvalSymlinks(relativeTo(dirs[i], line)); err == nil && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// Quarantine is a folder of unchecked objects, seen on top of a repository's.
type Quarantine struct{ repo *Repo }

// Quarantine views dir, a folder of the host's that holds only object files.
func (r *Repo) Quarantine(dir string) (*Quarantine, error) {
	objects, err := filepath.Rel(dir, filepath.Join(r.CommonDir, "objects"))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(dir, "info"), 0o700); err != nil {
		return nil, err
	}
	view := *r
	view.env = slices.Concat(r.env, []string{"GIT_OBJECT_DIRECTORY=" + dir})
	return &Quarantine{&view}, os.WriteFile(filepath.Join(dir, "info", "alternates"), []byte(Quote(objects)+"\n"), 0o600)
}

// Types returns the type of each of the objects that exists.
func (q *Quarantine) Types(ctx context.Context, ids []string) (map[string]string, error) {
	return q.repo.types(ctx, ids)
}

func (r *Repo) types(ctx context.Context, ids []string) (map[string]string, error) {
	out, err := r.do(ctx, call{args: []string{"cat-file", "--batch-check=%(objectname) %(objecttype)"}, stdin: lines(ids...)})
	types := map[string]string{}
	for line := range strings.Lines(out) {
		if id, kind, _ := strings.Cut(strings.TrimSpace(line), " "); kind != "missing" {
			types[id] = kind
		}
	}
	return types, err
}

// Pack writes, as a pack stream, the objects of a range that the repository lacks.
func (q *Quarantine) Pack(ctx context.Context, commits Range, to io.Writer) error {
	_, err := q.repo.do(ctx, call{
		args:  []string{"pack-objects", "--revs", "--local", "--stdout", "--all-progress", "--delta-base-offset", "--window=0"},
		stdin: lines(commits.revisions()...), stdout: to,
	})
	return err
}

// Lend writes a range as a pack stream, for a sandbox that cannot borrow the objects.
func (r *Repo) Lend(ctx context.Context, commits Range, to io.Writer) error {
	// What a partial clone lacks is left out, and not fetched.
	args := []string{"pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset", "--missing=allow-promisor"}
	if Operation(r.GitDir) != "" {
		args = append(args, "--indexed-objects")
	}
	_, err := r.do(ctx, call{args: args, stdin: lines(commits.revisions()...), stdout: to})
	return err
}

// Receive takes in a pack stream that is not trusted. It succeeds only if every
// object is well formed and the range is whole, and otherwise keeps none of it:
// an object that the repository has is never checked again.
func (r *Repo) Receive(ctx context.Context, stream io.Reader, commits Range) (History, error) {
	objects := filepath.Join(r.CommonDir, "objects")
	incoming, err := os.MkdirTemp(objects, "tmp_objdir-incoming-") // a name that git's gc clears away
	if err != nil {
		return History{}, err
	}
	defer os.RemoveAll(incoming)
	quarantine, err := r.Quarantine(incoming)
	if err == nil {
		err = os.Mkdir(filepath.Join(incoming, "pack"), 0o777)
	}
	if err == nil {
		err = quarantine.repo.unpack(ctx, stream)
	}
	if err != nil {
		return History{}, err
	}
	history, err := quarantine.repo.walk(ctx, commits, "--objects")
	if Declined(err) {
		err = fmt.Errorf("the commits are not whole: %w", err)
	}
	if err != nil {
		return History{}, err
	}
	return history, admit(incoming, objects)
}

// admit moves object files, a pack before the index that makes git use it.
func admit(incoming, objects string) error {
	dirs, err := os.ReadDir(incoming)
	for i := 0; err == nil && i < len(dirs); i++ {
		dir := dirs[i].Name()
		if dir == "info" || !dirs[i].IsDir() {
			continue
		}
		var entries []os.DirEntry
		entries, err = os.ReadDir(filepath.Join(incoming, dir))
		for _, entry := range slices.Backward(entries) {
			err = cmp.Or(err, os.MkdirAll(filepath.Join(objects, dir), 0o777))
			err = cmp.Or(err, os.Rename(filepath.Join(incoming, dir, entry.Name()), filepath.Join(objects, dir, entry.Name())))
		}
	}
	return err
}

func (r *Repo) unpack(ctx context.Context, stream io.Reader) error {
	pack := bufio.NewReader(stream)
	header, err := pack.Peek(12)
	if err != nil {
		return fmt.Errorf("reading a pack: %w", err)
	}
	args := []string{"index-pack", "--strict", "--stdin", "-v"}
	if binary.BigEndian.Uint32(header[8:]) < unpackBelow {
		args = []string{"unpack-objects", "--strict"}
	}
	_, err = r.do(ctx, call{args: args, stdin: pack})
	return err
}

// Aside calls use with a view of the repository whose new objects are thrown away.
func (r *Repo) Aside(use func(*Repo) error) error {
	dir, err := os.MkdirTemp("", "sandcastle-objects-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	view := *r
	view.env = slices.Concat(r.env, []string{"GIT_OBJECT_DIRECTORY=" + dir, "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + Quote(r.CommonDir+"/objects")})
	return use(&view)
}
