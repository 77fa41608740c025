package files

import (
	"path/filepath"
	"slices"
)

// Nearest returns the absolute path of the first folder, from dir upwards, that
// has one of the names in it. It is empty if none has.
func Nearest(dir string, names ...string) string {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	for ; err == nil; dir = filepath.Dir(dir) {
		if slices.ContainsFunc(names, func(name string) bool { return Exists(filepath.Join(dir, name)) }) {
			return dir
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return ""
}
