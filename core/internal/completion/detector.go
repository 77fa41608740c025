package completion

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/partial"
)

// A Detector reads the words of one iteration, in constant memory. Its answers
// do not depend on how the words are cut. It is not safe for concurrent use.
type Detector struct {
	watchers []*watcher // the longest signal first, to win where one contains another
	held     string     // the start of a character that the next Write completes
}

// NewDetector returns a detector for signals that have passed Check. The prompt
// is the text that the agent was given.
func NewDetector(signals []string, prompt string) *Detector {
	d := &Detector{}
	for _, signal := range signals {
		if signal != "" {
			d.watchers = append(d.watchers, &watcher{matcher: newMatcher(signal), echoes: findEchoes(prompt, signal)})
		}
	}
	slices.SortStableFunc(d.watchers, func(a, b *watcher) int { return cmp.Compare(len(b.signal), len(a.signal)) })
	return d
}

// Write takes the next of the agent's words.
func (d *Detector) Write(text string) {
	text, rest := partial.Cut(d.held + text)
	d.held = strings.Clone(rest)
	for _, w := range d.watchers {
		w.write(text)
	}
}

// EndMessage marks the end of one of the agent's messages. It ends the line,
// but a signal may still span it.
func (d *Detector) EndMessage() {
	for _, w := range d.watchers {
		w.endMessage()
	}
}

// Signal returns the signal that would count if the words ended here. The first
// to count on a finished line is final; one on the last, unfinished line is not.
func (d *Detector) Signal() (signal string, ok bool) {
	var first *watcher
	for _, w := range d.watchers {
		if w.countedAt > 0 && (first == nil || w.countedAt < first.countedAt) {
			first = w
		}
	}
	if first != nil {
		return first.signal, true
	}
	for _, w := range d.watchers {
		if w.opening.counts() || w.closing.counts() {
			return w.signal, true
		}
	}
	return "", false
}

// Mentioned reports whether the agent named a signal in the middle of a
// sentence of its own, where it did not count.
func (d *Detector) Mentioned() bool {
	return slices.ContainsFunc(d.watchers, func(w *watcher) bool { return w.mentioned })
}
