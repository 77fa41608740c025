package confine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

const inert = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV

// newFilesystem returns a mount that is attached nowhere. Options are pairs of
// name and value.
func newFilesystem(kind string, attributes int, options ...string) (int, error) {
	context, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(context)
	for option := range slices.Chunk(options, 2) {
		if err := unix.FsconfigSetString(context, option[0], option[1]); err != nil {
			return -1, err
		}
	}
	if err := unix.FsconfigCreate(context); err != nil {
		return -1, err
	}
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, attributes)
}

// attach puts a mount at path, and makes the mount point if it is missing.
func (r *root) attach(mount int, path string) error {
	folder := isFolder(mount)
	target, err := r.ensure(path, folder)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	if isFolder(target) != folder {
		return errors.New("one is a file and the other a folder")
	}
	return unix.MoveMount(mount, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// ensure opens path, which it first makes if need be, with its parents.
func (r *root) ensure(path string, folder bool) (int, error) {
	fd, err := r.open(path)
	if !errors.Is(err, unix.ENOENT) || path == "/" {
		return fd, err
	}
	err = r.inParent(path, func(dir int, name string) error {
		if folder {
			return unix.Mkdirat(dir, name, 0o755)
		}
		return createFile(dir, name, "")
	})
	if err != nil {
		return -1, err
	}
	return r.open(path)
}

// inParent has create make path, unless something is there already.
func (r *root) inParent(path string, create func(dir int, name string) error) error {
	dir, err := r.ensure(filepath.Dir(path), true)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	if err := create(dir, filepath.Base(path)); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}

func (r *root) open(path string) (int, error) { return openPath(r.fd, "."+path) }

// openPath fails with ELOOP at any link.
func openPath(dir int, path string) (int, error) {
	return unix.Openat2(dir, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

func createFile(dir int, name, text string) error {
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o644)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func isFolder(fd int) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}
