// Package eventlog reads and writes the built-in agent's logs: one JSON object a line.
package eventlog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// MaxBytes is the size of the largest log that is read.
const MaxBytes = 1 << 30

// Encode leaves <, > and & as they are, so that a secret with one in it can be found and masked.
func Encode[E any](events []E) ([]byte, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, event := range events {
		if err := encoder.Encode(event); err != nil {
			return nil, err
		}
	}
	return lines.Bytes(), nil
}

// Decode skips blank lines, and a last line that a crash left unfinished.
func Decode[E any](from io.Reader) ([]E, error) { return decode[E](from, MaxBytes) }

func decode[E any](from io.Reader, limit int64) ([]E, error) {
	limited := &io.LimitedReader{R: from, N: limit + 1}
	lines := bufio.NewReader(limited)
	var events []E
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		last := errors.Is(err, io.EOF)
		switch {
		case limited.N == 0:
			return nil, fmt.Errorf("it is larger than the limit of %d GiB: start another session", MaxBytes>>30)
		case err != nil && !last:
			return nil, err
		case number == 1 && (bytes.IndexByte(line, 0) >= 0):
			return nil, errors.New("it is not UTF-8 text")
		}
		var event E
		line = bytes.TrimSpace(TrimMark(line))
		if err := json.Unmarshal(line, &event); err == nil {
			events = append(events, event)
		} else if len(line) > 0 && !last {
			return nil, fmt.Errorf("line %d is damaged (%w): cut the file off before it, or start another session", number, err)
		}
		if last {
			return events, nil
		}
	}
}

// TrimMark removes the byte order mark that an editor may have added.
func TrimMark(line []byte) []byte { return bytes.TrimPrefix(line, []byte("\uFEFF")) }
