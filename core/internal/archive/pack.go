package archive

import (
	"archive/tar"
	"bufio"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/wire"
)

const notPlain = "is a device, a pipe or a socket"

type packer struct {
	out   *tar.Writer
	tally *Tally
}

// pack writes the file or folder at source, which is no link, under another name.
func pack(to io.Writer, source, name string, tally *Tally) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	dir, base := source, "."
	if !info.IsDir() {
		dir, base = filepath.Dir(source), filepath.Base(source)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	buffered := bufio.NewWriterSize(to, wire.Chunk)
	p := packer{tar.NewWriter(buffered), tally}
	if err := p.entry(root, base, name); err != nil {
		return err
	}
	return cmp.Or(p.out.Close(), buffered.Flush())
}

func (p packer) entry(parent *os.Root, base, name string) error {
	info, err := parent.Lstat(base)
	if err != nil {
		return err
	}
	// GNU's format takes any name, and the owner is the sandbox's to choose.
	header := &tar.Header{Name: "./" + name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime().Truncate(time.Second), Format: tar.FormatGNU}
	switch {
	case info.IsDir():
		header.Typeflag = tar.TypeDir
		if name != "." { // The folder that takes the content stays as it is.
			err = p.out.WriteHeader(header)
		}
		if err != nil {
			return err
		}
		return p.folder(parent, base, name)
	case info.Mode().IsRegular():
		return p.file(parent, base, header)
	case info.Mode()&fs.ModeSymlink != 0:
		if header.Linkname, err = parent.Readlink(base); err != nil {
			return err
		}
		header.Typeflag = tar.TypeSymlink
		p.tally.Files++
		return p.out.WriteHeader(header)
	}
	p.tally.leaveOut(name, notPlain)
	return nil
}

func (p packer) folder(parent *os.Root, base, name string) error {
	dir, err := parent.OpenRoot(base)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := files.List(dir, ".")
	for i := 0; err == nil && i < len(entries); i++ {
		err = p.entry(dir, entries[i].Name(), path.Join(name, entries[i].Name()))
	}
	return err
}

func (p packer) file(parent *os.Root, base string, header *tar.Header) error {
	file, info, err := files.Open(parent, base)
	if err != nil {
		return err
	}
	defer file.Close()
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := p.out.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(p.out, file, header.Size); err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	p.tally.Files++
	p.tally.Bytes += header.Size
	return nil
}
