// Package files handles folders that an agent can write, where any name may be
// a link to elsewhere, a pipe that never ends, or without permissions.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Resolve reads a path as a user gives one: absolute, under ~, or relative to dir.
// An empty one stays so.
func Resolve(path, dir, home string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Within returns path relative to dir, and whether it is dir or lies under it.
// It looks at the names alone.
func Within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

// Reaches reports whether path lies in dir, by its name or through links.
func Reaches(dir, path string) bool {
	if _, ok := Within(dir, path); ok {
		return true
	}
	resolved, err := filepath.EvalSymlinks(path)
	_, ok := Within(dir, resolved)
	return err == nil && ok
}

// IsProgram reports whether path is a file that can be run.
func IsProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// CheckRegular refuses something at path that is no plain file, such as a pipe,
// which would keep a reader waiting for ever.
func CheckRegular(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: remove it, or replace it with one", path)
	}
	return nil
}

// Exists reports whether there is anything at path, even a broken link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Absent reports whether err says that there is nothing at a path.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
