package plugininstall

import (
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/version"
)

const (
	maxFetched = 1 << 30
	guest      = "sandcastle-guest"
)

// staged is a plugin on its way into the store. Nothing of it has been run.
type staged struct {
	// name is empty until it is known, and dir has the files.
	name, dir string
	from      source
	pluginstore.Package
}

// fetch stages a file or a URL, which must have the hash wanted unless that is empty.
func (s *staged) fetch(ctx context.Context, scratch, wanted string) error {
	file, err := os.Create(filepath.Join(scratch, "fetched"))
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	if s.from.url == nil {
		err = copyFile(io.MultiWriter(file, sum), s.from.file)
	} else if err = download(ctx, s.from.url, io.MultiWriter(file, sum)); err != nil {
		err = fmt.Errorf("fetching %s: %w", s.from, err)
	}
	if err != nil {
		return err
	}
	s.Hashes = pluginstore.Hashes{fmt.Sprintf("%s%x", pluginstore.FetchedScheme, sum.Sum(nil))}
	if wanted != "" && s.Hashes[0] != wanted {
		return s.mismatch(s.Hashes[0], wanted)
	}
	switch isArchive, err := unpack(ctx, file, s.dir, usualLimits); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return refusal.Errorf("the archive %s: %w", s.from, err)
	case isArchive:
		if err := s.findProgram(); err != nil {
			return err
		}
	default:
		// Linux does not run a file that is open for writing.
		if err := errors.Join(file.Sync(), file.Close(), s.nameProgram()); err != nil {
			return err
		}
		if err := errors.Join(os.Rename(file.Name(), s.program()), s.copyGuests()); err != nil {
			return err
		}
	}
	return os.Chmod(s.program(), 0o755)
}

func (s *staged) mismatch(got, wanted string) error {
	return refusal.Errorf("%s has the checksum %s, not %s, so nothing of it was run or installed: check both with its publisher", s.from, got, wanted)
}

func (s *staged) program() string { return filepath.Join(s.dir, s.Program) }

func (s *staged) nameProgram() (err error) {
	if s.name == "" {
		s.name, err = s.from.name()
	}
	s.Program = pluginstore.Prefix + s.name
	return err
}

func copyFile(to io.Writer, path string) error {
	info, err := os.Stat(path)
	switch {
	case files.Absent(err):
		return refusal.Errorf("there is no file %s: give a plugin's program or archive, an https URL, or a Go package such as example.com/plugin@v1.2.0", path)
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return refusal.Errorf("%s is not a file: build the plugin and give its program, or pack its files with tar and give that", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return copyFetched(to, file, info.Size())
}

func copyFetched(to io.Writer, from io.Reader, announced int64) (err error) {
	size := announced
	if size <= maxFetched {
		size, err = io.Copy(to, io.LimitReader(from, maxFetched+1))
	}
	if size > maxFetched {
		return refusal.Errorf("the file is above the limit of %d GiB for a plugin: check that it is the right one", maxFetched>>30)
	}
	return err
}

// findProgram looks at the top of an archive, then a folder down, and then two.
func (s *staged) findProgram() error {
	pattern := pluginstore.Prefix + "*"
	if s.name != "" {
		pattern = pluginstore.Prefix + s.name
	}
	for depth := range 3 {
		found, _ := fs.Glob(os.DirFS(s.dir), strings.Repeat("*/", depth)+pattern) // The pattern is sound.
		found = slices.DeleteFunc(found, func(path string) bool {
			return !pluginstore.ValidName(nameOf(path)) || files.CheckRegular(filepath.Join(s.dir, path)) != nil
		})
		if len(found) == 1 {
			s.Program, s.name = found[0], nameOf(found[0])
			return nil
		} else if len(found) > 1 {
			return refusal.Errorf("the archive %s has several plugins (%.300s): choose one with --name", s.from, strings.Join(found, ", "))
		}
	}
	return refusal.Errorf("the archive %s has no file called %s, at its top or up to two folders down", s.from, strings.Replace(pattern, "*", "NAME", 1))
}

func nameOf(program string) string {
	return strings.TrimPrefix(filepath.Base(program), pluginstore.Prefix)
}

// copyGuests brings along the guests that one of Sandcastle's own plugins has beside it.
func (s *staged) copyGuests() error {
	if info, _ := buildinfo.ReadFile(s.program()); s.from.file == "" || info == nil || info.Main.Path != version.Module {
		return nil
	}
	original, err := filepath.EvalSymlinks(s.from.file)
	if err != nil {
		return err
	}
	names, _ := fs.Glob(os.DirFS(filepath.Dir(original)), guest+"*") // The pattern is sound.
	for _, name := range names {
		copied, err := os.OpenFile(filepath.Join(s.dir, name), os.O_WRONLY|os.O_CREATE, 0o755)
		if err == nil {
			err = errors.Join(copyFile(copied, filepath.Join(filepath.Dir(original), name)), copied.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
