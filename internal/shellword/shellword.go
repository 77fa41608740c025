// Package shellword writes the words of commands that are shown to be pasted into a shell.
package shellword

import (
	"regexp"
	"strings"
)

var needsNoQuotes = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote makes one word of text, with quotes only if it needs them.
func Quote(text string) string {
	if needsNoQuotes.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
