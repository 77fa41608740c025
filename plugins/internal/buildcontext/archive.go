package buildcontext

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/moby/patternmatcher"
)

// Dockerfile is the Dockerfile's name in the archive, wherever it was on the host.
const Dockerfile = ".sandcastle.dockerfile"

// ignoreFiles are those that an engine would apply. The archive has one of its
// own in their place, which only keeps the Dockerfile out of `COPY .`.
var ignoreFiles = []string{".dockerignore", ".containerignore"}

// Archive writes the context as a tar stream.
func (c *Context) Archive(to io.Writer) error {
	out := tar.NewWriter(to)
	err := errors.Join(
		addText(out, Dockerfile, c.Text),
		addText(out, ignoreFiles[0], []byte(Dockerfile+"\n"+ignoreFiles[0]+"\n")),
	)
	if err == nil {
		err = c.addFolder(out, ".", patternmatcher.MatchInfo{})
	}
	if err != nil {
		return err
	}
	return out.Close()
}

func addText(out *tar.Writer, name string, text []byte) error {
	if err := out.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))}); err != nil {
		return err
	}
	_, err := out.Write(text)
	return err
}

func (c *Context) addFolder(out *tar.Writer, dir string, above patternmatcher.MatchInfo) error {
	entries, err := c.list(dir)
	if err != nil {
		return c.failed(dir, err)
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if c.withheld(dir, entry.Name()) {
			continue
		}
		ignored, match, err := c.ignore.MatchesUsingParentResults(name, above)
		if err == nil && !ignored {
			err = c.add(out, name)
		}
		if err != nil {
			return c.failed(name, err)
		}
		if entry.IsDir() && (!ignored || c.mayExcept(name)) {
			if err := c.addFolder(out, name, match); err != nil {
				return err
			}
		}
	}
	return nil
}

// list avoids fs.FS, which refuses names that are not UTF-8.
func (c *Context) list(dir string) ([]os.DirEntry, error) {
	folder, err := c.root.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

func (c *Context) failed(name string, err error) error {
	return fmt.Errorf("sending %s: %w; make it readable, or list it in .dockerignore", path.Join(c.root.Name(), name), err)
}

func isOwn(folder string) bool { return strings.EqualFold(folder, ".sandcastle") }

// withheld names what no ignore file can let in. The folder may be on a file
// system that ignores case.
func (c *Context) withheld(dir, name string) bool {
	if dir == "." && (name == Dockerfile || slices.Contains(ignoreFiles, name)) {
		return true
	}
	name = strings.ToLower(name)
	if dir == "." && c.own || isOwn(path.Base(dir)) {
		return name == ".env" || name == "worktrees" || name == "logs"
	}
	// Sandcastle's state has the event logs, and the homes of live sandboxes.
	return strings.EqualFold(path.Base(dir), ".git") && name == "sandcastle"
}

// mayExcept reports whether a pattern with ! could let in something under a folder.
func (c *Context) mayExcept(dir string) bool {
	return slices.ContainsFunc(c.ignore.Patterns(), func(p *patternmatcher.Pattern) bool {
		fixed := p.String()
		if at := strings.IndexAny(fixed, `*?[\`); at >= 0 {
			fixed = fixed[:at]
			if p.Exclusion() && strings.HasPrefix(dir, fixed) {
				return true
			}
		}
		return p.Exclusion() && strings.HasPrefix(fixed, dir+"/")
	})
}

// add leaves out sockets, pipes and devices. Everything is root's, as COPY makes it.
func (c *Context) add(out *tar.Writer, name string) error {
	info, err := c.root.Lstat(name)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch {
	case info.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
		return out.WriteHeader(header)
	case info.Mode()&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = c.root.Readlink(name); err != nil {
			return err
		}
		return out.WriteHeader(header)
	case !info.Mode().IsRegular():
		return nil
	}
	file, opened, err := openRegular(c.root.OpenFile, name)
	if err != nil {
		return err
	}
	defer file.Close()
	// A running agent could have swapped it for a link to what is withheld.
	if !os.SameFile(info, opened) {
		return errors.New("it was replaced meanwhile")
	}
	header.Size = opened.Size()
	if err := out.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(out, file, header.Size)
	return err
}
