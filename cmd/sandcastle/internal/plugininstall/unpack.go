package plugininstall

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const maxDepth = 100

type limits struct {
	bytes   int64
	entries int
}

var usualLimits = limits{bytes: 2 << 30, entries: 200_000}

// unpacker writes plain files and folders, and nothing else.
type unpacker struct {
	root *os.Root
	left limits
	// made has the folders, which count as entries even if the archive only implies them.
	made map[string]bool
}

// unpack writes the content of a zip, a tar or a gzipped tar into dir, and reports
// whether the file is one.
func unpack(ctx context.Context, file *os.File, dir string, limits limits) (bool, error) {
	info, err := file.Stat()
	if err != nil {
		return false, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false, err
	}
	defer root.Close()
	u := &unpacker{root: root, left: limits, made: map[string]bool{".": true}}
	whole, start := io.NewSectionReader(file, 0, info.Size()), make([]byte, 512)
	_, _ = whole.ReadAt(start, 0) // A short file leaves zeros.
	startsWith := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }
	switch {
	case startsWith("PK\x03\x04"):
		return true, u.zip(ctx, whole)
	case startsWith("\x1f\x8b"):
		plain, err := gzip.NewReader(whole)
		if err != nil {
			return true, err
		}
		// A tar's reader takes in any number of extended headers without a word.
		return true, u.tar(ctx, io.LimitReader(plain, limits.bytes+int64(limits.entries)<<12))
	case string(start[257:262]) == "ustar":
		return true, u.tar(ctx, whole)
	case slices.ContainsFunc([]string{"\xfd7zXZ", "BZh", "\x28\xb5\x2f\xfd"}, startsWith):
		return true, errors.New("only .tar.gz, .tar and .zip are read: pack it again as one of those")
	}
	return false, nil
}

func (u *unpacker) tar(ctx context.Context, from io.Reader) error {
	archive := tar.NewReader(from)
	for ctx.Err() == nil {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("it is damaged, or is no tar: %w", err)
		}
		mode := header.FileInfo().Mode()
		switch header.Typeflag {
		case tar.TypeXGlobalHeader: // as git archive writes
			continue
		case tar.TypeReg, tar.TypeDir:
		default:
			mode |= fs.ModeIrregular
		}
		if err := u.entry(header.Name, mode, header.Size, archive); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (u *unpacker) zip(ctx context.Context, from *io.SectionReader) error {
	archive, err := zip.NewReader(from, from.Size())
	if err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	for _, file := range archive.File {
		content, err := file.Open()
		if err != nil {
			return err
		}
		if err := cmp.Or(u.entry(file.Name, file.Mode(), file.FileInfo().Size(), content), content.Close(), context.Cause(ctx)); err != nil {
			return err
		}
	}
	return nil
}

// entry relies on both readers to give no more than the size that they announce.
func (u *unpacker) entry(name string, mode fs.FileMode, size int64, content io.Reader) error {
	steps, folders := strings.Split(name, "/"), strings.Count(path.Clean(name), "/")
	if mode.IsDir() {
		folders++
	}
	switch {
	case !filepath.IsLocal(name) || slices.Contains(steps, "..") || strings.Contains(name, `\`):
		return fmt.Errorf("the name %.200q may lead out of the plugin's folder", name)
	case !mode.IsDir() && !mode.IsRegular():
		return fmt.Errorf("%.200q is a link or a device, which a plugin may not have: pack it again with that left out, or with a copy in its place", name)
	case folders > maxDepth:
		return fmt.Errorf("its folders are more than %d deep: pack it again with fewer", maxDepth)
	case size < 0 || size > u.left.bytes:
		return fmt.Errorf("it unpacks to more than the limit of %d GiB: pack only what the plugin needs to run", usualLimits.bytes>>30)
	}
	name = path.Clean(name)
	u.left.bytes -= size
	if err := u.count(); err != nil {
		return err
	}
	if mode.IsDir() {
		return u.folder(name, false)
	}
	if err := u.folder(path.Dir(name), true); err != nil {
		return err
	}
	permissions := fs.FileMode(0o644)
	if mode&0o100 != 0 {
		permissions = 0o755
	}
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("it has %.200q twice", name)
	} else if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func (u *unpacker) count() error {
	if u.left.entries--; u.left.entries < 0 {
		return fmt.Errorf("it has more than the limit of %d files and folders: pack only what the plugin needs to run", usualLimits.entries)
	}
	return nil
}

func (u *unpacker) folder(name string, implied bool) error {
	if u.made[name] {
		return nil
	}
	u.made[name] = true
	err := u.folder(path.Dir(name), true)
	if err == nil && implied {
		err = u.count()
	}
	if err != nil {
		return err
	}
	return u.root.MkdirAll(name, 0o755)
}
