package files

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

const (
	// removers is above the number of cores, as each may have to wait for the disk.
	removers = 16
	// sharedDepth is how far down folders are shared out among them.
	sharedDepth = 6
)

// RemoveAll removes a tree, also one with read-only folders, such as Go's
// module cache.
func RemoveAll(dir string) error {
	above, name := filepath.Split(dir)
	if name == "" || name == "." || name == ".." {
		return os.RemoveAll(dir)
	}
	parent, err := os.OpenRoot(cmp.Or(above, "."))
	if err != nil {
		return os.RemoveAll(dir)
	}
	defer parent.Close()
	sweep(parent, name, sharedDepth, make(chan struct{}, removers))
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	unlock(parent, name)
	return os.RemoveAll(dir)
}

// sweep removes what it can of a folder, its subfolders side by side. Why anything
// stays is for the caller to find out.
func sweep(parent *os.Root, name string, depth int, busy chan struct{}) {
	defer parent.RemoveAll(name) //nolint:errcheck // See above.
	if depth == 0 {
		return
	}
	dir := openFolder(parent, name)
	if dir == nil {
		return
	}
	defer dir.Close()
	var others sync.WaitGroup
	defer others.Wait()
	for _, entry := range names(dir) {
		if dir.Remove(entry) == nil {
			continue
		}
		select {
		case busy <- struct{}{}:
			others.Go(func() {
				sweep(dir, entry, depth-1, busy)
				<-busy
			})
		default:
			sweep(dir, entry, depth-1, busy)
		}
	}
}

// openFolder returns nil unless name is itself a folder, and no link to one.
func openFolder(parent *os.Root, name string) *os.Root {
	named, err := parent.Lstat(name)
	if err != nil || !named.IsDir() {
		return nil
	}
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return nil
	}
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(named, opened) {
		_ = dir.Close()
		return nil
	}
	return dir
}

// names is List without the look at each entry.
func names(dir *os.Root) []string {
	folder, err := dir.OpenFile(".", os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer folder.Close()
	found, _ := folder.Readdirnames(-1)
	return found
}

func unlock(root *os.Root, dir string) {
	_ = root.Chmod(dir, 0o700) // What stays locked is named by the removal.
	entries, _ := List(root, dir)
	for _, entry := range entries {
		if entry.IsDir() {
			unlock(root, filepath.Join(dir, entry.Name()))
		}
	}
}
