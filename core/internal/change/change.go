// Package change measures the difference between two commits, and finds what in it a
// person should look at first.
package change

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/diff"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
)

// Beyond these, files and lines are still counted and searched for risks, but not kept.
const (
	maxFiles     = 1000
	maxFileDiff  = 256 << 10
	maxShownLine = 2000
	// maxReadLine is how much of a line is searched.
	maxReadLine = 64 << 10
)

// Options say how much of the diff to keep.
type Options struct {
	Diffs        bool
	MaxDiffBytes int
	// AllFiles lists those beyond the first 1,000 too, without their hunks.
	AllFiles bool
}

// Read compares two commits.
func Read(ctx context.Context, repo *git.Repo, from, to string, o Options) (*diff.Change, []diff.Risk, error) {
	out, in := io.Pipe()
	defer out.Close()
	go func() { in.CloseWithError(repo.WriteChanges(ctx, from, to, in)) }()

	r := &reader{Options: o, in: bufio.NewReaderSize(out, maxReadLine), current: -1, files: []diff.File{}}
	err := r.readRecords()
	if err == nil {
		err = r.readPatches()
	}
	if !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	r.endFile()
	c := &diff.Change{FileCount: len(r.files), Files: r.files}
	if !o.AllFiles && len(r.files) > maxFiles {
		c.Files = slices.Clone(r.files[:maxFiles])
	}
	for _, file := range r.files {
		c.Added, c.Deleted = c.Added+file.Added, c.Deleted+file.Deleted
	}
	return c, r.scan.risks(r.files), nil
}

type reader struct {
	Options
	in    *bufio.Reader
	files []diff.File
	scan  scan

	// current is the file whose patch is being read, and header the line that began it.
	current int
	header  string
	inHunk  bool
	diff    []byte
}

func (r *reader) readRecords() (err error) {
	field := func() (text string) {
		if err == nil {
			text, err = r.in.ReadString(0)
		}
		return strings.TrimSuffix(text, "\x00")
	}
	for record := field(); record != ""; record = field() {
		file := diff.File{Path: field(), Status: diff.Modified}
		switch letter := record[strings.LastIndexByte(record, ' ')+1:]; {
		case letter == "A":
			file.Status = diff.Added
		case letter == "D":
			file.Status = diff.Deleted
		case strings.HasPrefix(letter, "R"):
			file.Status, file.OldPath, file.Path = diff.Renamed, file.Path, field()
		}
		r.files = append(r.files, file)
	}
	return err
}

func (r *reader) readPatches() error {
	for {
		line, more, err := r.in.ReadLine()
		if err != nil {
			return err
		}
		if err := r.take(line); err != nil {
			return err
		}
		for more {
			if _, more, err = r.in.ReadLine(); err != nil {
				return err
			}
		}
	}
}

func (r *reader) take(line []byte) error {
	if bytes.HasPrefix(line, []byte("diff --git ")) {
		// A file that becomes a link has two patches, under the same header.
		if r.inHunk = false; string(line) != r.header {
			r.endFile()
			r.current, r.header = r.current+1, string(line)
			r.scan.begin(r.files[min(r.current, len(r.files)-1)])
		}
		return nil
	}
	if r.current < 0 || r.current >= len(r.files) {
		return errors.New("git has written a patch for a file that it did not list")
	}
	file := &r.files[r.current]
	switch r.inHunk = r.inHunk || bytes.HasPrefix(line, []byte("@@")); {
	case !r.inHunk:
		file.Binary = file.Binary || bytes.HasPrefix(line, []byte("Binary files "))
		if !bytes.HasPrefix(line, []byte("old mode ")) && !bytes.HasPrefix(line, []byte("new mode ")) {
			return nil
		}
	case bytes.HasPrefix(line, []byte("+")):
		file.Added++
		r.scan.line(line[1:], +1)
	case bytes.HasPrefix(line, []byte("-")):
		file.Deleted++
		r.scan.line(line[1:], -1)
	}
	r.keep(file, line)
	return nil
}

func (r *reader) keep(file *diff.File, line []byte) {
	if !r.Diffs || file.DiffCut || r.current >= maxFiles {
		return
	}
	if len(line) > maxShownLine {
		line = append(bytes.ToValidUTF8(line[:maxShownLine], nil), "…"...)
	}
	if file.DiffCut = len(r.diff)+len(line) >= min(maxFileDiff, r.MaxDiffBytes); !file.DiffCut {
		r.diff = append(append(r.diff, line...), '\n')
	}
}

func (r *reader) endFile() {
	if len(r.diff) > 0 {
		r.files[r.current].Diff = string(r.diff)
		r.MaxDiffBytes, r.diff = r.MaxDiffBytes-len(r.diff), r.diff[:0]
	}
}
