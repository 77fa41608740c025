package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

const (
	// maxLine is above any event that a provider can send, however it is escaped.
	maxLine = 128 << 20
	// headBytes is how far into a line its kind is.
	headBytes = 160
)

// Reader reads an event log, which may be growing.
type Reader struct {
	// Brief leaves out the agent's words, its tools and the notices, unparsed, and
	// passes over damage in silence.
	Brief bool

	file *os.File
	in   *bufio.Reader
	// line is what has come so far of the line at offset.
	line   []byte
	offset int64
	// last is the time of the last event, and inGap is set if only damage has come since.
	last  time.Time
	inGap bool
}

// Read opens an event log at an offset that [Reader.Offset] has given, or 0.
func Read(path string, offset int64) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := seek(file, offset); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Reader{file: file, in: bufio.NewReaderSize(file, 64<<10), offset: offset}, nil
}

func seek(file *os.File, offset int64) error {
	var format struct {
		Version int `json:"version"`
	}
	// A process that was killed may have left less than a header.
	if json.NewDecoder(io.LimitReader(file, 4<<10)).Decode(&format) == nil && format.Version > 1 {
		return fmt.Errorf("%s has version %d, and this Sandcastle reads 1: upgrade Sandcastle", file.Name(), format.Version)
	}
	if before := []byte{0}; offset != 0 {
		if _, err := file.ReadAt(before, offset-1); err != nil || before[0] != '\n' {
			return refusal.Errorf("no event ends at the offset %d: give one that came with an event of this run, or 0", offset)
		}
	}
	_, err := file.Seek(offset, io.SeekStart)
	return err
}

// Offset is where reading goes on after the last event.
func (r *Reader) Offset() int64 { return r.offset }

// Next returns the next event, or io.EOF if there is none as yet. A warning, which has
// no RunID, stands for what a crash or a full disk has left of some lines.
func (r *Reader) Next() (event.Event, error) {
	for {
		part, err := r.in.ReadSlice('\n')
		if r.line = append(r.line, part...); len(r.line) > maxLine {
			return event.Event{}, fmt.Errorf("%s has a line above the limit of %d MiB, at byte %d", r.file.Name(), maxLine>>20, r.offset)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return event.Event{}, err
		}
		line, at := r.line, r.offset
		r.line, r.offset = line[:0], at+int64(len(line))
		var e event.Event
		switch {
		case r.Brief && isBulk(line):
		case json.Unmarshal(line, &e) == nil && isWhole(e):
			r.last, r.inGap = e.Time, false
			return e, nil
		case !r.Brief && !r.inGap && at > 0 && len(line) > 1: // Neither the header nor an empty line is a loss.
			r.inGap = true
			return r.gap(at), nil
		}
	}
}

func (r *Reader) gap(at int64) event.Event {
	if r.last.IsZero() {
		r.last = time.Now()
	}
	text := fmt.Sprintf("events are missing here: %s is damaged at byte %d, as by a crash or a full disk", r.file.Name(), at)
	return event.Event{Time: r.last, Kind: event.KindWarning, Text: text}
}

func isBulk(line []byte) bool {
	_, kind, _ := bytes.Cut(line[:min(len(line), headBytes)], []byte(`"kind":"`))
	kind, _, _ = bytes.Cut(kind, []byte(`"`))
	switch event.Kind(kind) {
	case event.KindText, event.KindToolCall, event.KindToolResult, event.KindNotice:
		return true
	}
	return false
}

// isWhole reports whether an event has what its kind promises.
func isWhole(e event.Event) bool {
	switch e.Kind {
	case event.KindStart:
		return e.Start != nil
	case event.KindToolCall, event.KindToolResult:
		return e.Tool != nil
	case event.KindUsage:
		return e.Usage != nil
	case event.KindCommits:
		return len(e.Commits) > 0
	case event.KindSync:
		return e.Sync != nil
	case event.KindCheck:
		return e.Check != nil
	case event.KindEnd:
		return e.End != nil
	}
	return e.Kind != ""
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }
