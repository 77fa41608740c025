package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// File is one version of a path, and the commit that has it.
type File struct {
	Commit, Path string
	// Blob is empty for a submodule.
	Blob string
}

// Written lists the files that each commit adds or changes. Of a merge it lists those
// that no parent has so.
func (r *Repo) Written(ctx context.Context, commits []string) ([]File, error) {
	out, err := r.do(ctx, call{
		args:  []string{"diff-tree", "--stdin", "-r", "-z", "-c", "--root", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none"},
		stdin: lines(commits...),
	})
	if err != nil {
		return nil, err
	}
	var written []File
	var commit string
	for fields := records(out); len(fields) > 0; fields = fields[1:] {
		if !strings.HasPrefix(fields[0], ":") {
			commit = fields[0]
			continue
		}
		// A mode for each parent and for the commit, then as many ids, then a status.
		words := strings.Fields(fields[0])
		mode, id := words[len(words)/2-1], words[len(words)-2]
		if fields = fields[1:]; mode != "000000" {
			written = append(written, fileOf(commit, fields[0], mode, id))
		}
	}
	return written, nil
}

// Files lists all the files of a commit.
func (r *Repo) Files(ctx context.Context, commit string) ([]File, error) {
	out, err := r.run(ctx, "ls-tree", "-r", "-z", "--full-tree", commit)
	if err != nil {
		return nil, err
	}
	var all []File
	for _, record := range records(out) {
		about, path, _ := strings.Cut(record, "\t")
		words := strings.Fields(about)
		all = append(all, fileOf(commit, path, words[0], words[2]))
	}
	return all, nil
}

func fileOf(commit, path, mode, id string) File {
	if mode == submoduleMode {
		id = ""
	}
	return File{Commit: commit, Path: path, Blob: id}
}

// ReadObjects streams the objects to read, in order, until that returns false.
func (r *Repo) ReadObjects(ctx context.Context, ids []string, read func(id string, content io.Reader) (more bool, err error)) error {
	ctx, cancel := context.WithCancel(ctx)
	output, sink := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, err := r.do(ctx, call{args: []string{"cat-file", "--batch", "--buffer"}, stdin: lines(ids...), stdout: sink})
		sink.CloseWithError(errors.Join(err, io.ErrUnexpectedEOF))
	}()
	defer func() {
		cancel()
		output.Close()
		<-ended
	}()
	stream := bufio.NewReaderSize(output, 64<<10)
	for _, id := range ids {
		header, err := stream.ReadString('\n')
		if err != nil {
			return err
		}
		size, err := strconv.ParseInt(strings.TrimSpace(header[strings.LastIndexByte(header, ' ')+1:]), 10, 64)
		if err != nil {
			return fmt.Errorf("git cat-file: %s", strings.TrimSpace(header))
		}
		content := &io.LimitedReader{R: stream, N: size}
		if more, err := read(id, content); err != nil || !more {
			return err
		}
		if _, err := io.CopyN(io.Discard, stream, content.N+1); err != nil {
			return err
		}
	}
	return nil
}

// Has returns those of the paths that a commit has.
func (r *Repo) Has(ctx context.Context, commit string, paths ...string) ([]string, error) {
	out, err := r.do(ctx, call{args: append([]string{"ls-tree", "--name-only", "-z", commit, "--"}, paths...), env: []string{"GIT_LITERAL_PATHSPECS=1"}})
	return records(out), err
}
