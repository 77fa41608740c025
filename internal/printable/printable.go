// Package printable keeps text from acting on the terminal that shows it.
package printable

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// isPlain marks the bytes that are shown as they are, wherever they stand.
var isPlain = func() (plain [256]bool) {
	for c := range plain {
		plain[c] = c >= ' ' && c < 0x7f || c == '\n' || c == '\t'
	}
	return plain
}()

// Append adds text to out with each control character but newline and tab made
// visible, and so too the marks that reorder a line. Carriage returns are dropped.
func Append(out []byte, text string) []byte {
	for text != "" {
		plain := 0
		for plain < len(text) && isPlain[text[plain]] {
			plain++
		}
		if out, text = append(out, text[:plain]...), text[plain:]; text == "" {
			break
		}
		r, size := utf8.DecodeRuneInString(text)
		switch text = text[size:]; {
		case r == '\r':
		case r < ' ':
			out = utf8.AppendRune(out, '␀'+r)
		case unicode.IsControl(r) || r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069':
			out = utf8.AppendRune(out, utf8.RuneError)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// String is Append to nothing.
func String(text string) string { return string(Append(nil, text)) }

// Line returns the first line of text, in at most limit characters, and marks it
// if there was more.
func Line(text string, limit int) string {
	line, _, more := strings.Cut(strings.TrimSpace(text), "\n")
	count := 0
	for i := range line {
		if count++; count > limit {
			line, more = line[:i], true
			break
		}
	}
	if more {
		line += "…"
	}
	return String(line)
}
