// Package buildcontext streams a folder and a Dockerfile as the archive that an
// engine builds from, without Sandcastle's secrets and without following links.
package buildcontext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"
)

// maxText is the limit for a Dockerfile and for an ignore file.
const maxText = 1 << 20

// Names are the files to look for in the folder. Of each list the first that exists counts.
type Names struct{ Dockerfiles, IgnoreFiles []string }

// Context is an open folder.
type Context struct {
	// Path is the Dockerfile's on the host, and Text its content.
	Path string
	Text []byte

	root   *os.Root
	ignore *patternmatcher.PatternMatcher
	// own is set if the folder is itself a .sandcastle.
	own bool
}

// Open reads the Dockerfile, which may be anywhere or empty for the usual one, and
// the ignore file.
func Open(dir, dockerfile string, names Names) (*Context, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot build in %s (%w); create it with a %s, or name one with --dockerfile", dir, err, names.Dockerfiles[0])
	}
	c := &Context{own: isOwn(filepath.Base(dir)) || isOwn(filepath.Base(resolved))}
	if c.root, err = os.OpenRoot(dir); err != nil {
		return nil, fmt.Errorf("cannot build in %s (%w); give a folder that you can read", dir, err)
	}
	if err = c.readDockerfile(dockerfile, names.Dockerfiles); err == nil {
		err = c.readIgnoreFile(names.IgnoreFiles)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close releases the folder.
func (c *Context) Close() error { return c.root.Close() }

func (c *Context) readDockerfile(given string, usual []string) (err error) {
	dir := c.root.Name()
	if given == "" {
		if c.Path, c.Text, err = c.readFirst(usual); err == nil && c.Path == "" {
			err = fmt.Errorf("there is no %s in %s; write one, or name one with --dockerfile", usual[0], dir)
		}
		return err
	}
	if !filepath.IsAbs(given) {
		given = filepath.Join(dir, given)
	}
	open, name := os.OpenFile, given
	if rel, err := filepath.Rel(dir, given); err == nil && filepath.IsLocal(rel) {
		open, name = c.root.OpenFile, rel
	}
	c.Path = given
	if c.Text, err = readText(open, name); err != nil {
		return unreadable(given, err)
	}
	return nil
}

func (c *Context) readIgnoreFile(names []string) error {
	path, text, err := c.readFirst(names)
	if err != nil {
		return err
	}
	patterns, err := ignorefile.ReadAll(bytes.NewReader(text))
	if err == nil {
		c.ignore, err = patternmatcher.New(patterns)
	}
	if err != nil {
		return fmt.Errorf("%s: %w; mend its patterns", path, err)
	}
	return nil
}

// readFirst returns no path if none of the files exists.
func (c *Context) readFirst(names []string) (path string, text []byte, err error) {
	for _, name := range names {
		path = filepath.Join(c.root.Name(), name)
		if text, err = readText(c.root.OpenFile, name); err == nil {
			return path, text, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return "", nil, unreadable(path, err)
		}
	}
	return "", nil, nil
}

func unreadable(path string, err error) error {
	return fmt.Errorf("cannot read %s (%w); it must be a file of up to %d MiB, and no link out of the build's folder", path, err, maxText>>20)
}

type opener func(name string, flag int, perm fs.FileMode) (*os.File, error)

// openRegular does not wait for a pipe's writer.
func openRegular(open opener, name string) (*os.File, fs.FileInfo, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a file")
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

func readText(open opener, name string) ([]byte, error) {
	file, _, err := openRegular(open, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxText+1))
	if len(text) > maxText {
		return nil, errors.New("it is too large")
	}
	return text, err
}
