package builtin

import (
	"strings"
	"unicode/utf8"
)

// boundary is the start of the character that has a byte, or the text's end.
func boundary(text string, at int) int {
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return min(at, len(text))
}

func oneLine(text string, limit int) string {
	start := text[:boundary(text, limit)]
	if len(start) < len(text) {
		start += "…"
	}
	return validText(strings.Join(strings.Fields(start), " "))
}

// validText is a text as it will come back from JSON.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
