package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/internal/watchdog"
)

// copyStep is how much of a file is copied between signs of progress.
const copyStep = 32 << 20

// Copy copies the file, link or folder at name from under one folder to under
// another, with modes and times. Links are copied as links, and pipes, sockets
// and devices are left out, as is whatever skip names. The copy shares no inode
// with the original, and neither side can be led out of its folder.
func Copy(ctx context.Context, fromDir, toDir, name string, skip func(path string) bool) error {
	from, err := os.OpenRoot(fromDir)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(toDir)
	if err != nil {
		return err
	}
	defer to.Close()
	info, err := from.Lstat(name)
	if err != nil {
		return err
	}
	if err := to.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}

	ctx, watch := watchdog.Step(ctx)
	defer watch.Stop()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.NumCPU())
	c := &copier{group: group, watch: watch, skip: skip}
	group.Go(func() error { return c.entry(ctx, from, to, name, name, info.Mode().Type()) })
	return group.Wait()
}

type copier struct {
	group *errgroup.Group
	watch *watchdog.Watch
	skip  func(path string) bool
}

// entry copies name, which is path as seen from the top.
func (c *copier) entry(ctx context.Context, from, to *os.Root, name, path string, kind fs.FileMode) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	c.watch.Touch()
	switch {
	case c.skip(path):
		return nil
	case kind.IsDir():
		return c.dir(ctx, from, to, name, path)
	case kind.IsRegular():
		return c.file(ctx, from, to, name)
	case kind&fs.ModeSymlink != 0:
		target, err := from.Readlink(name)
		if err != nil {
			return err
		}
		return replacing(to, name, func() error { return to.Symlink(target, name) })
	}
	return nil
}

func (c *copier) dir(ctx context.Context, fromParent, toParent *os.Root, name, path string) error {
	from, err := fromParent.OpenRoot(name)
	if err != nil {
		return err
	}
	info, err := from.Stat(".")
	if err == nil {
		err = toParent.Mkdir(name, info.Mode().Perm()|0o700)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return errors.Join(err, from.Close())
	}
	to, err := toParent.OpenRoot(name)
	if err != nil {
		return errors.Join(err, from.Close())
	}
	contents := func() error {
		defer from.Close()
		defer to.Close()
		entries, err := List(from, ".")
		for i := 0; err == nil && i < len(entries); i++ {
			name := entries[i].Name()
			err = c.entry(ctx, from, to, name, filepath.Join(path, name), entries[i].Type())
		}
		return err
	}
	if c.group.TryGo(contents) {
		return nil
	}
	return contents()
}

func (c *copier) file(ctx context.Context, from, to *os.Root, name string) error {
	source, info, err := Open(from, name)
	if err != nil {
		return err
	}
	defer source.Close()
	var copied *os.File
	if err := replacing(to, name, func() (err error) {
		copied, err = to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
		return err
	}); err != nil {
		return err
	}
	// On Linux this is copy_file_range, which makes a reflink where it can.
	for left := info.Size(); left > 0 && err == nil; left -= copyStep {
		_, err = io.CopyN(copied, source, min(left, copyStep))
		c.watch.Touch()
		err = errors.Join(err, context.Cause(ctx))
	}
	if err = errors.Join(err, copied.Close()); err != nil {
		return fmt.Errorf("%s: %w", source.Name(), err)
	}
	return to.Chtimes(name, time.Time{}, info.ModTime())
}

// replacing runs create, first removing what is in its way if something is.
func replacing(root *os.Root, name string, create func() error) error {
	err := create()
	if errors.Is(err, fs.ErrExist) {
		if err = root.Remove(name); err == nil {
			err = create()
		}
	}
	return err
}
