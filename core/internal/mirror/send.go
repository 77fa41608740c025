package mirror

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/wire"
)

// lend feeds a verb the history that a private git directory's refs need, and the
// sandbox lacks.
func (m *Mirror) lend(ctx context.Context, s Sync, r Repository, more []string, verb string, args ...string) error {
	tips, err := r.Private.Given()
	if tips = slices.Compact(slices.Sorted(slices.Values(append(tips, more...)))); err != nil || slices.Equal(tips, m.lent[r.Path]) {
		return err
	}
	err = s.feed(ctx, func(ctx context.Context, to io.Writer) error {
		return r.Private.Repo.Lend(ctx, git.Range{Tips: tips, Known: m.lent[r.Path]}, to)
	}, append([]string{verb, s.far(r)}, args...)...)
	if err == nil {
		m.lent[r.Path] = tips
	}
	return err
}

// send makes the sandbox's folder at far as this one is now.
func (f *folder) send(ctx context.Context, link Link, far string, now stamps) error {
	var removed, changed []string
	for name, before := range f.known {
		if dir := path.Dir(name); dir != "." && !now[dir].mode.IsDir() {
			continue // It goes with its folder, whose name may be a link's by now.
		}
		if after, exists := now[name]; !exists || after.mode.Type() != before.mode.Type() || before == outdated {
			removed = append(removed, name)
		}
	}
	for name, after := range now {
		before, existed := f.known[name]
		if !existed || before != after {
			changed = append(changed, name)
		}
		if !existed && f.inUse && !after.mode.IsDir() {
			removed = append(removed, name)
		}
	}
	if len(removed) > 0 {
		slices.Sort(removed) // A link goes before the paths that would lead through it.
		if err := link.run(ctx, strings.NewReader(strings.Join(removed, "\x00")+"\x00"), io.Discard, "remove", far); err != nil {
			return err
		}
	}
	if len(changed) > 0 {
		slices.Sort(changed)
		if err := link.feed(ctx, func(_ context.Context, to io.Writer) error { return f.archive(to, changed, now) }, "unpack", far); err != nil {
			return err
		}
	}
	f.known = now
	return nil
}

func (f *folder) archive(to io.Writer, names []string, now stamps) error {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	chunks := bufio.NewWriterSize(to, wire.Chunk)
	compressed, _ := gzip.NewWriterLevel(chunks, gzip.BestSpeed) // The level is valid.
	archive := tar.NewWriter(compressed)
	for _, name := range names {
		if err := addEntry(archive, root, name, now[name].mode); err != nil {
			return err
		}
	}
	return cmp.Or(archive.Close(), compressed.Close(), chunks.Flush())
}

func addEntry(archive *tar.Writer, root *os.Root, name string, mode fs.FileMode) (err error) {
	// Every tar reads GNU's long names, and they need not be UTF-8.
	header := &tar.Header{Format: tar.FormatGNU, Name: "./" + name, Typeflag: tar.TypeDir, Mode: 0o755, ModTime: time.Now()}
	if mode.Type() == fs.ModeSymlink {
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = root.Readlink(name)
	}
	if err != nil || !mode.IsRegular() {
		return cmp.Or(err, archive.WriteHeader(header))
	}
	file, info, err := files.Open(root, name)
	if err != nil {
		return err
	}
	defer file.Close()
	header.Typeflag, header.Mode, header.Size, header.ModTime = tar.TypeReg, int64(info.Mode().Perm()), info.Size(), info.ModTime()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(archive, file, header.Size)
	return err
}
