// Package completion decides whether an agent has said that it is done.
//
// A signal counts at the start or the end of a line, where anything but
// letters and digits is decoration. It does not count among words that repeat
// the prompt, unless it is alone on its line.
package completion

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Default is the signal of a run that names none.
const Default = "<promise>COMPLETE</promise>"

const (
	maxSignals    = 16
	maxSignalSize = 1 << 10
)

// Check returns an error if a Detector could not watch for signals.
func Check(signals []string) error {
	if len(signals) > maxSignals {
		return fmt.Errorf("%d completion signals are too many; give at most %d", len(signals), maxSignals)
	}
	for _, signal := range signals {
		switch {
		case strings.TrimSpace(signal) == "":
			return errors.New("a completion signal is empty or blank; give it some text, or leave it out to use " + Default)
		case len(signal) > maxSignalSize:
			return fmt.Errorf("the completion signal %.40q... is longer than the limit of %d bytes; shorten it", signal, maxSignalSize)
		case strings.ContainsAny(signal, lineEnds):
			return fmt.Errorf("the completion signal %q has a line break; keep it to one line", signal)
		case !utf8.ValidString(signal):
			return fmt.Errorf("the completion signal %q is not UTF-8; use plain text", signal)
		}
	}
	return nil
}

// Instruction returns a paragraph that asks for signal, with the blank line
// that sets it off from the prompt to which it is appended.
func Instruction(signal string) string {
	// With words on both sides, an echo of the signal is only a mention.
	return "\n\nWhen all of the work is finished, write " + signal + " on a line of its own. Do not write it while any work is left.\n"
}
