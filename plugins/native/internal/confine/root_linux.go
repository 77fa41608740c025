package confine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandcastle-go/sandcastle/plugins/native/internal/view"
)

// staging is where the new root is built: a folder that every host has, and of
// which the plan shares nothing.
const staging = "/proc"

// root is the sandbox's file system while it is built. Every mount is made on an
// open descriptor, so no path can be swapped for a link between check and use.
type root struct {
	fd   int
	pins int
	// unsealed are the mounts that become read-only once nothing more is put in them.
	unsealed []int
}

func buildRoot(steps []view.Step, hostRoot bool) error {
	r, err := stageRoot()
	if err != nil {
		return fmt.Errorf("making the root: %w", err)
	}
	for _, step := range steps {
		if err := r.take(step); err != nil {
			return explain(step, err)
		}
	}
	if err := r.mountProc(hostRoot); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	if err := r.pivot(); err != nil {
		return fmt.Errorf("leaving the host's root: %w", err)
	}
	return nil
}

func stageRoot() (*root, error) {
	fd, err := newFilesystem("tmpfs", inert, "mode", "755")
	if err != nil {
		return nil, err
	}
	if err := unix.MoveMount(fd, "", unix.AT_FDCWD, staging, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return nil, err
	}
	// Or a mount of the host's / would carry a copy of the unfinished root.
	err = unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Propagation: unix.MS_UNBINDABLE})
	return &root{fd: fd, unsealed: []int{fd}}, err
}

func (r *root) take(step view.Step) error {
	switch step.Kind {
	case view.ReadOnly:
		return r.share(step.From, step.Path, inert|unix.MOUNT_ATTR_RDONLY)
	case view.Writable:
		return r.share(step.From, step.Path, inert)
	case view.Device:
		// A device on a read-only mount can be written, but its mode cannot be changed.
		return r.share(step.From, step.Path, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_RDONLY)
	case view.Link:
		return r.inParent(step.Path, func(dir int, name string) error { return unix.Symlinkat(step.From, dir, name) })
	case view.File:
		return r.inParent(step.Path, func(dir int, name string) error { return createFile(dir, name, step.From) })
	case view.Cover:
		return r.cover(step.Path)
	case view.Pin:
		return r.pin(step.Path)
	case view.Scratch:
		return r.mountNew(step.Path, "tmpfs", inert, "mode", "1777", "size", cmp.Or(step.From, "50%"))
	case view.Terminals:
		return r.mountNew(step.Path, "devpts", unix.MOUNT_ATTR_NOSUID, "ptmxmode", "666")
	}
	return fmt.Errorf("unknown kind of step %d", step.Kind)
}

func explain(step view.Step, err error) error {
	what := fmt.Sprintf("%q", step.Path)
	if (step.Kind == view.ReadOnly || step.Kind == view.Writable) && step.From != step.Path {
		what = fmt.Sprintf("%q at %s", step.From, what)
	}
	switch {
	case errors.Is(err, unix.ELOOP):
		err = errors.New("a symbolic link is in the way; replace it with a real file or folder")
	case errors.Is(err, unix.EROFS):
		err = errors.New("that place is missing from a read-only folder; choose another")
	}
	return fmt.Errorf("cannot mount %s: %w", what, err)
}

func (r *root) share(host, path string, attributes uint64) error {
	source, err := openPath(unix.AT_FDCWD, host)
	if err != nil {
		return err
	}
	defer unix.Close(source)
	return r.bind(source, path, attributes)
}

func (r *root) bind(source int, path string, attributes uint64) error {
	tree, err := unix.OpenTree(source, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes}); err != nil {
		return err
	}
	return r.attach(tree, path)
}

func (r *root) mountNew(path, kind string, attributes int, options ...string) error {
	fd, err := newFilesystem(kind, attributes, options...)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return r.attach(fd, path)
}

// cover hides a folder under an empty one, and a file under one that cannot be opened.
func (r *root) cover(path string) error {
	hidden, err := r.open(path)
	if errors.Is(err, unix.ENOENT) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(hidden)
	if !isFolder(hidden) {
		return r.share(os.DevNull, path, inert|unix.MOUNT_ATTR_RDONLY)
	}
	empty, err := newFilesystem("tmpfs", inert, "mode", "755")
	if err != nil {
		return err
	}
	r.unsealed = append(r.unsealed, empty)
	return r.attach(empty, path)
}

// pin makes a folder a mount point, which the kernel will not rename by any of
// its names. Doing so at its own path would make every rename into or out of it
// fail, so it is done on a second name, which /proc later buries.
func (r *root) pin(path string) error {
	folder, err := r.open(path)
	if err != nil {
		return err
	}
	defer unix.Close(folder)
	r.pins++
	name := "/proc/" + strconv.Itoa(r.pins)
	if err := r.bind(folder, name, inert); err != nil {
		return err
	}
	return r.bind(folder, name, inert)
}

func (r *root) pivot() error {
	for _, fd := range r.unsealed {
		if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return err
		}
	}
	if err := unix.Fchdir(r.fd); err != nil {
		return err
	}
	// This stacks the old root on the new one, from where it is taken off.
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return unix.Unmount(".", unix.MNT_DETACH)
}
