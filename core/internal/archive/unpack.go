package archive

import (
	"archive/tar"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type limits struct {
	bytes          int64
	entries, depth int
}

var usualLimits = limits{bytes: 64 << 30, entries: 5_000_000, depth: 200}

// unpacker writes what a sandbox's tar sends, and trusts none of it. It writes only
// in folders that it has itself found to be no links, and through no name that exists.
type unpacker struct {
	limits limits
	tally  Tally
	// open are the folders from the top down to the last entry: tar has each entry
	// follow its folder.
	open []folder
}

type folder struct {
	name string
	// root is nil for a folder that is left out.
	root *os.Root
}

// unpack writes an archive of one file, or of the folder ".", as name in dir.
func unpack(from io.Reader, dir, name string, limits limits) (Tally, error) {
	in := tar.NewReader(from)
	top, err := in.Next()
	if errors.Is(err, io.EOF) {
		err = errors.New("the sandbox's tar sent nothing")
	}
	if err == nil {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return Tally{}, err
	}
	parent, err := os.OpenRoot(dir)
	if err != nil {
		return Tally{}, err
	}
	defer parent.Close()
	u := &unpacker{limits: limits}
	defer u.leave(0)
	top.Name = "."
	if top.Typeflag != tar.TypeDir && top.Typeflag != tar.TypeReg && top.Typeflag != tar.TypeGNUSparse {
		return Tally{}, errors.New("the sandbox's tar sent neither a file nor a folder")
	}
	err = u.entry(parent, name, top, in)
	for entries := 1; err == nil; entries++ {
		var header *tar.Header
		if header, err = in.Next(); errors.Is(err, io.EOF) {
			return u.tally, nil
		} else if err == nil && entries >= limits.entries {
			err = fmt.Errorf("it has more than %d files and folders: copy it in parts", limits.entries)
		} else if err == nil {
			err = u.next(header, in)
		}
	}
	return u.tally, err
}

func (u *unpacker) leave(depth int) {
	for _, f := range u.open[depth:] {
		if f.root != nil {
			_ = f.root.Close()
		}
	}
	u.open = u.open[:depth]
}

func (u *unpacker) next(header *tar.Header, content io.Reader) error {
	header.Name = path.Clean(header.Name)
	depth := strings.Count(header.Name, "/")
	if !filepath.IsLocal(header.Name) || header.Name == "." || depth >= len(u.open) || u.open[depth].name != path.Dir(header.Name) {
		return fmt.Errorf("the sandbox's tar sent %.200q, which is in no folder that was asked for", header.Name)
	}
	if depth > u.limits.depth || depth == u.limits.depth && header.Typeflag == tar.TypeDir {
		return fmt.Errorf("its folders are more than %d deep: copy it in parts", u.limits.depth)
	}
	u.leave(depth + 1)
	return u.entry(u.open[depth].root, path.Base(header.Name), header, content)
}

// entry writes base in dir, unless that is nil.
func (u *unpacker) entry(dir *os.Root, base string, header *tar.Header, content io.Reader) error {
	if header.Size > u.limits.bytes {
		return fmt.Errorf("it is above the limit of %d GiB: copy it in parts", usualLimits.bytes>>30)
	}
	u.limits.bytes -= max(header.Size, 0)
	if dir != nil && strings.EqualFold(base, ".git") {
		// Its hooks and settings run on the host.
		if _, err := dir.Lstat(base); err == nil {
			u.tally.leaveOut(header.Name, "would change a repository that is there already")
			dir = nil
		}
	}
	switch {
	case header.Typeflag == tar.TypeDir:
		return u.enter(dir, base, header)
	case dir == nil:
	case header.Typeflag == tar.TypeReg, header.Typeflag == tar.TypeGNUSparse:
		return u.replace(dir, base, func(temporary string) error { return u.write(dir, temporary, header, content) })
	case header.Typeflag == tar.TypeSymlink && staysInside(header.Name, header.Linkname):
		return u.replace(dir, base, func(temporary string) error { return dir.Symlink(header.Linkname, temporary) })
	case header.Typeflag == tar.TypeSymlink:
		u.tally.leaveOut(header.Name, fmt.Sprintf("is a link to %.200q, which may be outside the copy", header.Linkname))
	case header.Typeflag == tar.TypeLink:
		return u.link(dir, base, header)
	default:
		u.tally.leaveOut(header.Name, notPlain)
	}
	return nil
}

func (u *unpacker) enter(parent *os.Root, base string, header *tar.Header) (err error) {
	entered := folder{name: header.Name}
	if parent != nil {
		if err := parent.Mkdir(base, fs.FileMode(header.Mode).Perm()|0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if info, err := parent.Lstat(base); err != nil || !info.IsDir() {
			return fmt.Errorf("%q is in the way of a folder: move it, or copy to another place", filepath.Join(parent.Name(), base))
		}
		entered.root, err = parent.OpenRoot(base)
	}
	u.open = append(u.open, entered)
	return err
}

// replace has create make something under a new name, and moves that into place. So
// what was there is not written through, and is not lost to a copy that breaks off.
func (u *unpacker) replace(dir *os.Root, base string, create func(temporary string) error) error {
	temporary := ".sandcastle-" + rand.Text()
	err := create(temporary)
	if err == nil {
		err = dir.Rename(temporary, base)
	}
	if err != nil {
		_ = dir.Remove(temporary) // It may never have been made.
		return fmt.Errorf("%q: %w", filepath.Join(dir.Name(), base), err)
	}
	u.tally.Files++
	return nil
}

func (u *unpacker) write(dir *os.Root, name string, header *tar.Header, content io.Reader) error {
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(header.Mode).Perm())
	if err != nil {
		return err
	}
	written, err := io.Copy(file, content)
	u.tally.Bytes += written
	return cmp.Or(err, file.Close(), dir.Chtimes(name, time.Time{}, header.ModTime))
}

// link makes a copy in place of a hard link, so that no two names share a file.
func (u *unpacker) link(dir *os.Root, base string, header *tar.Header) error {
	top := u.open[0].root
	info, err := top.Lstat(header.Linkname)
	if err != nil || !info.Mode().IsRegular() {
		u.tally.leaveOut(header.Name, fmt.Sprintf("is a hard link to %.200q, which is no file in the copy", header.Linkname))
		return nil
	}
	original, err := top.Open(header.Linkname)
	if err != nil {
		return err
	}
	defer original.Close()
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	return u.entry(dir, base, header, original)
}

// staysInside takes a link that climbs no higher than the top, and only descends
// after that. A later ".." could follow another link, and so lead anywhere.
func staysInside(name, target string) bool {
	steps := strings.Split(target, "/")
	up := 0
	for ; len(steps) > 0 && (steps[0] == ".." || steps[0] == "."); steps = steps[1:] {
		up += len(steps[0]) - 1
	}
	return target != "" && !path.IsAbs(target) && up <= strings.Count(name, "/") && !slices.Contains(steps, "..")
}
