package builtin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/eventlog"
)

// ErrNoSession is wrapped by the error for an id that names none.
var ErrNoSession = errors.New("there is no such session")

// Storage keeps logs of events: one for each session, and one for each text that a
// session has spilled. Ids have only letters, digits, dots, dashes and underscores. It
// must be safe for concurrent use, and keep all that an event's JSON has.
type Storage interface {
	// Append adds events to a log, which it makes if need be. They must outlast the
	// process once it returns. It should fail if the first does not follow the log's last.
	Append(ctx context.Context, id string, events []Event) error
	// Load returns a log's events in order, or none if there is no such log.
	Load(ctx context.Context, id string) ([]Event, error)
	List(ctx context.Context) ([]string, error)
	Delete(ctx context.Context, id string) error
}

// DirStorage keeps each log in a folder, as ID.jsonl. Processes may share it: of two
// that go on with one session, the second gets an error.
func DirStorage(dir string) Storage { return dirStorage{dir: dir, durable: true} }

type dirStorage struct {
	dir string
	// durable logs outlast the machine's crash too.
	durable bool
}

const logSuffix = ".jsonl"

var validLog = regexp.MustCompile(`^\w[\w.-]{0,199}$`)

func (d dirStorage) path(id string) (string, error) {
	if !validLog.MatchString(id) {
		return "", fmt.Errorf("%.140q: %w", id, ErrNoSession)
	}
	return filepath.Join(d.dir, id+logSuffix), nil
}

func (d dirStorage) Append(_ context.Context, id string, events []Event) error {
	path, err := d.path(id)
	if err != nil || len(events) == 0 {
		return err
	}
	lines, err := eventlog.Encode(events)
	if err != nil {
		return err
	}
	lock := flock.New(path)
	if err := errors.Join(os.MkdirAll(d.dir, 0o700), lock.Lock()); err != nil {
		return err
	}
	defer lock.Close()
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	line, err := lastLine(file)
	if err != nil {
		return err
	}
	var last struct{ Seq int }
	if len(line) > 0 && json.Unmarshal(line, &last) != nil || last.Seq+1 != events[0].Seq {
		return fmt.Errorf("another process has changed %s: resume the session again", path)
	}
	// What matters is that a tool never runs unrecorded, and that a finished turn stays.
	if _, err = file.Write(lines); err == nil && d.durable {
		if kind := events[len(events)-1].Kind; kind == KindToolCall || kind == KindTurnEnd || kind == KindSpill {
			return file.Sync()
		}
	}
	return err
}

// lastLine returns the last line that is not blank, after mending an end that a crash tore.
func lastLine(file *os.File) ([]byte, error) {
	size, err := file.Seek(0, io.SeekEnd)
	for span := int64(4 << 10); err == nil; span *= 4 {
		tail := make([]byte, min(span, size))
		if _, err = file.ReadAt(tail, size-int64(len(tail))); err != nil {
			break
		}
		text := bytes.TrimRight(tail, " \r\n")
		start := bytes.LastIndexByte(text, '\n') + 1
		line := eventlog.TrimMark(text[start:])
		switch {
		case start == 0 && span < size:
		case len(tail) == 0 || tail[len(tail)-1] == '\n':
			return line, nil
		case json.Valid(line):
			_, err = file.WriteString("\n")
			return line, err
		default:
			size -= int64(len(tail) - start)
			err = file.Truncate(size)
		}
	}
	return nil, err
}

func (d dirStorage) Load(_ context.Context, id string) ([]Event, error) {
	path, err := d.path(id)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	events, err := eventlog.Decode[Event](file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return events, nil
}

func (d dirStorage) List(context.Context) ([]string, error) {
	entries, err := os.ReadDir(d.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []string
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), logSuffix); ok && validLog.MatchString(id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (d dirStorage) Delete(_ context.Context, id string) error {
	path, err := d.path(id)
	if err != nil {
		return err
	}
	return os.Remove(path)
}
