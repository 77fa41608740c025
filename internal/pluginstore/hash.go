package pluginstore

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

// The schemes, with one of which each hash starts.
const (
	// FilesScheme is of the names, contents and execute bits of a plugin's files.
	FilesScheme = "files1:"
	// FetchedScheme is of the one file that was fetched, as sha256sum gives it.
	FetchedScheme = "sha256:"
	// ModuleScheme is of a Go module's source, as go.sum has it.
	ModuleScheme = "h1:"
)

// settled is how old a change must be before its time is relied on. Within one tick
// of a file system's clock, a second change leaves the same time.
const settled = 3 * time.Second

// Hashes are of one plugin, each by a different scheme.
type Hashes []string

// Of returns the hash of a scheme, or "".
func (h Hashes) Of(scheme string) string {
	for _, hash := range h {
		if strings.HasPrefix(hash, scheme) {
			return hash
		}
	}
	return ""
}

// Hash hashes the files in a folder by FilesScheme. A file counts as a folder that
// has only that.
func Hash(path string) (string, error) {
	all := sha256.New()
	err := walk(path, func(path, name string, mode fs.FileMode) error {
		if !mode.IsRegular() {
			return fmt.Errorf("%s is not a plain file", path)
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		content := sha256.New()
		_, err = io.Copy(content, file)
		fmt.Fprintf(all, "%x %t %s\x00", content.Sum(nil), mode&0o100 != 0, name)
		return err
	})
	return fmt.Sprintf("%s%x", FilesScheme, all.Sum(nil)), err
}

// HashProgram is Hash, with a cache, for a program that is in no package.
func HashProgram(path string) (string, error) {
	return cachedHash(path, filepath.Join(Dir(), ".verified", fmt.Sprintf("%x", sha256.Sum256([]byte(path)))), time.Now())
}

// cachedHash reads the files only if their stamp has changed.
func cachedHash(path, cache string, now time.Time) (string, error) {
	stamp, changed, err := stampOf(path)
	if err != nil {
		return "", err
	}
	cached, _ := os.ReadFile(cache) // Without it they are hashed.
	if hash, ok := strings.CutPrefix(string(cached), stamp); ok {
		return hash, nil
	}
	hash, err := Hash(path)
	if err == nil && now.Sub(changed) > settled && os.MkdirAll(filepath.Dir(cache), 0o755) == nil {
		_ = files.Replace(cache, []byte(stamp+hash), 0o666) // The store may be read-only.
	}
	return hash, err
}

// stampOf sums up the inode and the change time of each file, which unlike its size
// and modification time no editor can put back, and gives the latest of those times.
func stampOf(path string) (stamp string, latest time.Time, err error) {
	all := sha256.New()
	err = walk(path, func(path, name string, _ fs.FileMode) error {
		var stat unix.Stat_t
		err := unix.Stat(path, &stat)
		if changed := time.Unix(stat.Ctim.Unix()); changed.After(latest) {
			latest = changed
		}
		fmt.Fprintf(all, "%d %d %d %d %s\x00", stat.Dev, stat.Ino, stat.Size, stat.Ctim.Nano(), name)
		return err
	})
	return fmt.Sprintf("%x ", all.Sum(nil)), latest, err
}

// walk visits all but the folders, in order of name. It follows a link only at top.
func walk(top string, visit func(path, name string, mode fs.FileMode) error) error {
	info, err := os.Stat(top)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return visit(top, filepath.Base(top), info.Mode())
	}
	return filepath.WalkDir(top+"/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return visit(path, strings.TrimPrefix(path, top+"/"), info.Mode())
	})
}
