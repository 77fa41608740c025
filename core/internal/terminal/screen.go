package terminal

import (
	"bytes"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// usual has the private modes that a full-screen program changes, and leaves changed
// if it is killed, each with its usual state: cursor keys, wrapping, the cursor, the
// alternate screen, reports of the mouse, focus and pastes, and held-back drawing.
var usual = map[string]string{
	"1": "l", "7": "h", "25": "h", "47": "l", "1047": "l", "1049": "l", "2004": "l", "2026": "l", "2031": "l",
	"9": "l", "1000": "l", "1002": "l", "1003": "l", "1004": "l", "1005": "l", "1006": "l", "1015": "l",
}

var sequence = regexp.MustCompile(`\x1b\[([?<>]?)([\d;]*)([hlrum])`)

const longestSequence = 64

// screen passes output on, and remembers how to undo what that has left changed.
type screen struct {
	mu   sync.Mutex
	out  io.Writer
	tail []byte // a sequence that may go on in the next write
	undo map[string]string
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := slices.Concat(s.tail, p)
	for _, match := range sequence.FindAllSubmatch(seen, -1) {
		s.note(string(match[1]), string(match[2]), string(match[3]))
	}
	s.tail = nil
	if last := bytes.LastIndexByte(seen, 0x1b); last >= max(0, len(seen)-longestSequence) {
		s.tail = seen[last:]
	}
	return s.out.Write(p)
}

func (s *screen) note(prefix, parameters, final string) {
	set := func(what string, changed bool, undo string) {
		if s.undo[what] = undo; !changed {
			delete(s.undo, what)
		}
	}
	switch prefix + final {
	case "?h", "?l":
		for mode := range strings.SplitSeq(parameters, ";") {
			set(mode, usual[mode] != "" && usual[mode] != final, "\x1b[?"+mode+usual[mode])
		}
	case "r": // Resetting the region moves the cursor, so that is saved around it.
		set("scrolling region", parameters != "", "\x1b7\x1b[r\x1b8")
	case ">u", "<u":
		set("key reports", prefix == ">", "\x1b[<u")
	case ">m":
		set("modified keys", strings.HasPrefix(parameters, "4;") && parameters != "4;0", "\x1b[>4m")
	case "m":
		set("text style", parameters != "" && parameters != "0", "\x1b[m")
	}
}

func (s *screen) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, what := range slices.Sorted(maps.Keys(s.undo)) {
		_, _ = io.WriteString(s.out, s.undo[what]) // The terminal may have hung up.
	}
	s.out = io.Discard
}
