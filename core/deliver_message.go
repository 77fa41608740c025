package core

import (
	"cmp"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// maxMessageLine bounds a merge commit's subject, and each of its trailers' values.
const maxMessageLine = 500

// landing has a request's commits reach the target as exactly one merge commit, whose
// first parent is the target. With it a run under StrategyBranch lands too, as one under
// StrategyMergeToHead does, and its branch stays. Both functions get the result so far.
type landing struct {
	// message is called each time that a merge commit is made, which is before its check.
	message func(*Result) mergeMessage
	// wanted, unless it is nil, is asked before each try whether to land at all. If not,
	// the commits stay on their branch, and the result's Merge is empty.
	wanted func(*Result) bool
}

type mergeMessage struct {
	subject string
	// trailers without a value are left out.
	trailers []trailer
}

type trailer struct{ key, value string }

// text keeps each part to one line, so that none can pass for another trailer.
func (m mergeMessage) text(redact func(string) string) string {
	line := func(text string) string {
		return printable.Line(strings.Join(strings.Fields(redact(text)), " "), maxMessageLine)
	}
	text := cmp.Or(line(m.subject), "Merge") + "\n"
	for _, t := range m.trailers {
		if value := line(t.value); value != "" {
			text += "\n" + t.key + ": " + value
		}
	}
	return strings.TrimSuffix(text, "\n")
}
