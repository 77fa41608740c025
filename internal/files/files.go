// Package files handles folders that an agent can write, where any name may be
// a link to elsewhere, a pipe that never ends, or without permissions.
package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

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

// Open opens a regular file under root, and refuses anything else at once.
func Open(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", file.Name())
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// Read reads a regular file of at most limit bytes under root.
func Read(root *os.Root, name string, limit int64) ([]byte, error) {
	file, info, err := Open(root, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() > limit {
		return nil, fmt.Errorf("%s has %d bytes, and the limit is %d", file.Name(), info.Size(), limit)
	}
	return io.ReadAll(io.LimitReader(file, limit))
}

// ReadIn is Read under the folder dir.
func ReadIn(dir, name string, limit int64) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return Read(root, name, limit)
}

// Create writes a new file under root, in place of whatever had its name.
func Create(root *os.Root, name string, content []byte) error {
	return replacing(root, name, func() error {
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_, err = file.Write(content)
		return errors.Join(err, file.Close())
	})
}

// List returns the entries of a folder under root, in no order.
func List(root *os.Root, name string) ([]fs.DirEntry, error) {
	dir, err := root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.ReadDir(-1)
}

// Slug turns any text into a short name that is safe in a path and in a ref.
func Slug(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_'
	})
	slug := strings.Join(words, "-")
	return slug[:min(len(slug), 40)]
}
