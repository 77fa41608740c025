// Package worklog keeps the record of one `work` as it goes: a file of JSON lines, each
// of which is whole once it is written, so that the record outlives a kill.
package worklog

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

const (
	version = 1
	suffix  = ".jsonl"
)

type header struct {
	Version int `json:"version"`
}

func folder(repo *git.Repo) string { return repo.StatePath("work") }

// Writer adds entries to a record, for one goroutine at a time.
type Writer[Entry any] struct {
	file  *os.File
	alive *lock.Lock
	// torn is set while the last line may lack its end.
	torn bool
}

// Create starts a record with its first entries. It counts as alive until it is closed.
func Create[Entry any](repo *git.Repo, id string, started time.Time, first ...Entry) (*Writer[Entry], error) {
	// Names sort by time, so the latest is found without reading any.
	record := Record{ID: id, path: filepath.Join(folder(repo), started.UTC().Format("20060102T150405.000000")+"-"+id+suffix)}
	lines, err := encode(first...)
	if err != nil {
		return nil, err
	}
	w := &Writer[Entry]{}
	if w.alive, err = lock.Try(record.liveness()); err != nil {
		return nil, err
	}
	if err = files.Replace(record.path, fmt.Appendf(nil, "{\"version\":%d}\n%s", version, lines), 0o600); err == nil {
		w.file, err = os.OpenFile(record.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	if err != nil {
		w.alive.Remove()
		return nil, err
	}
	return w, nil
}

func encode[Entry any](entries ...Entry) (lines []byte, err error) {
	for _, entry := range entries {
		line, err := json.Marshal(entry)
		if err != nil {
			return nil, err
		}
		lines = append(append(lines, line...), '\n')
	}
	return lines, nil
}

// Add appends an entry.
func (w *Writer[Entry]) Add(entry Entry) error {
	line, err := encode(entry)
	if err != nil {
		return err
	}
	if w.torn {
		line = append([]byte{'\n'}, line...)
	}
	_, err = w.file.Write(line)
	w.torn = err != nil
	return err
}

// Knocked reports whether another process has asked this one to stop.
func (w *Writer[Entry]) Knocked() bool { return w.alive.Knocked() }

// Close ends the record.
func (w *Writer[Entry]) Close() error {
	defer w.alive.Remove()
	return errors.Join(w.file.Sync(), w.file.Close())
}

// Record is a record on disk.
type Record struct {
	ID   string
	path string
}

// List returns a repository's records, the latest first.
func List(repo *git.Repo) ([]Record, error) {
	entries, err := os.ReadDir(folder(repo))
	if files.Absent(err) {
		return nil, nil
	}
	var records []Record
	for _, entry := range slices.Backward(entries) {
		name, isRecord := strings.CutSuffix(entry.Name(), suffix)
		if _, id, named := strings.Cut(name, "-"); isRecord && named {
			records = append(records, Record{ID: id, path: filepath.Join(folder(repo), entry.Name())})
		}
	}
	return records, err
}

func (r Record) liveness() string { return strings.TrimSuffix(r.path, suffix) + ".lock" }

// Alive reports whether the record's writer is still at it.
func (r Record) Alive() bool { return lock.Held(r.liveness()) }

// Knock asks the record's writer, if it has one, to stop.
func (r Record) Knock() error {
	if err := lock.Knock(r.liveness()); !files.Absent(err) {
		return err
	}
	return nil
}

// Changed is when the record was last written to.
func (r Record) Changed() (time.Time, error) {
	info, err := os.Stat(r.path)
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// Remove deletes a record that is not alive.
func (r Record) Remove() error {
	if err := os.Remove(r.liveness()); err != nil && !files.Absent(err) {
		return err
	}
	return os.Remove(r.path)
}

// Read calls take with each entry. It skips a line that a kill or a full disk has torn.
func Read[Entry any](r Record, take func(Entry)) error {
	file, err := os.Open(r.path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	var head header
	if line, _ := lines.ReadBytes('\n'); json.Unmarshal(line, &head) != nil || head.Version < 1 {
		return fmt.Errorf("%s is not the record of a work: delete it", r.path)
	} else if head.Version > version {
		return fmt.Errorf("%s has version %d, and this Sandcastle reads up to %d: upgrade Sandcastle", r.path, head.Version, version)
	}
	for number := 2; ; number++ {
		line, err := lines.ReadBytes('\n')
		var entry Entry
		if fault := json.Unmarshal(line, &entry); fault == nil {
			take(entry)
		} else if json.Valid(line) {
			return fmt.Errorf("line %d of %s is damaged, so mend or delete the file: %w", number, r.path, fault)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
