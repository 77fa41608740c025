// Package journal records a run's events: as JSON lines beside the store, and as
// a log for people in .sandcastle/logs.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
)

// header is the first line of an event log.
const header = `{"format":"sandcastle-events","version":1}` + "\n"

// Path is where a run's events are.
func Path(repo *git.Repo, runID string) string { return repo.StatePath("events", runID+".jsonl") }

// Journal is the record of one run. It is safe for concurrent use.
type Journal struct {
	runID string
	// LogPath is the log for people.
	LogPath string

	mu          sync.Mutex
	events, log *os.File
	line        bytes.Buffer
	encoder     *json.Encoder
	printer     *event.Printer
	iteration   int
	// torn is set if the last event may have been written in part.
	torn    bool
	observe func(event.Event)
	failed  func(error)
}

// Open begins a run's record, or goes on with it. Each event is then handed to
// observe, and failed is told if one cannot be written.
func Open(p project.Project, runID string, observe func(event.Event), failed func(error)) (*Journal, error) {
	logs, err := p.Reserve(project.Logs)
	if err != nil {
		return nil, err
	}
	j := &Journal{runID: runID, LogPath: filepath.Join(logs, runID+".log"), observe: observe, failed: failed}
	if j.events, err = openEvents(Path(p.Repo, runID)); err != nil {
		return nil, err
	}
	if j.log, err = os.OpenFile(j.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return nil, errors.Join(err, j.events.Close())
	}
	j.encoder, j.printer = json.NewEncoder(&j.line), event.NewPrinter(j.log)
	j.encoder.SetEscapeHTML(false)
	j.printer.Verbose = true
	return j, nil
}

func openEvents(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Size() < int64(len(header)) {
		if err = file.Truncate(0); err == nil {
			_, err = file.WriteString(header)
		}
	} else if last := []byte{0}; err == nil {
		// A process that was killed may have left half a line.
		if _, err = file.ReadAt(last, info.Size()-1); err == nil && last[0] != '\n' {
			_, err = file.WriteString("\n")
		}
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// SetIteration sets the iteration that the next events belong to.
func (j *Journal) SetIteration(iteration int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.iteration = iteration
}

// Record stamps an event and writes it. There is no queue: a slow disk or
// observer slows the agent down instead of filling memory.
func (j *Journal) Record(e event.Event) event.Event {
	j.mu.Lock()
	defer j.mu.Unlock()
	e.Time, e.RunID, e.Iteration = time.Now(), j.runID, j.iteration
	if err := errors.Join(j.write(e), j.printer.Print(e)); err != nil {
		j.failed(fmt.Errorf("writing the run's log: %w", err))
	}
	j.observe(e)
	return e
}

// write goes on once a disk that was full has room again, which an Encoder on the file would not.
func (j *Journal) write(e event.Event) error {
	if j.line.Reset(); j.torn {
		j.line.WriteByte('\n')
	}
	if err := j.encoder.Encode(e); err != nil {
		return err
	}
	_, err := j.events.Write(j.line.Bytes())
	j.torn = err != nil
	return err
}

// Close closes the files.
func (j *Journal) Close() error { return errors.Join(j.events.Close(), j.log.Close()) }
