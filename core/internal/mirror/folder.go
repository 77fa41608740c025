package mirror

import (
	"context"
	"io/fs"
	"os"
	"path"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

// folder is a folder of the host's that has a twin in the sandbox.
type folder struct {
	dir string
	// known is each path as it was when both sides last had the same. It begins empty
	// after a crash.
	known stamps
	// guarded is set if a person may have changed it, whose work must not be overwritten.
	guarded bool
	// inUse is set once the twin may have what the host never sees: ignored files, empty folders.
	inUse bool
}

// stamp tells whether a file has changed. Of a folder it has only the type.
type stamp struct {
	mode           fs.FileMode
	size, modified int64
}

// outdated is the stamp of a file that the sandbox has in another form.
var outdated = stamp{size: -1}

func stampOf(info fs.FileInfo) stamp {
	if info.IsDir() {
		return stamp{mode: fs.ModeDir}
	}
	return stamp{info.Mode(), info.Size(), info.ModTime().UnixNano()}
}

type stamps map[string]stamp

// add enters a path, with the folders above it.
func (s stamps) add(name string, value stamp) {
	s[name] = value
	for dir := path.Dir(name); dir != "." && !s[dir].mode.IsDir(); dir = path.Dir(dir) {
		s[dir] = stamp{mode: fs.ModeDir}
	}
}

// scan finds every file, link and folder under dir. It follows no link.
func scan(ctx context.Context, dir string, skip func(name string) bool) (stamps, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	found := stamps{}
	var walk func(dir string) error
	walk = func(dir string) error {
		entries, err := files.List(root, dir)
		for i := 0; err == nil && i < len(entries); i++ {
			name := path.Join(dir, entries[i].Name())
			info, statErr := entries[i].Info()
			if statErr != nil || skip(name) || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
				continue
			}
			if found[name] = stampOf(info); info.IsDir() {
				err = walk(name)
			}
		}
		if err == nil {
			err = context.Cause(ctx)
		}
		return err
	}
	return found, walk(".")
}
