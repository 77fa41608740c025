// Package partial finds the unfinished character at the end of a piece of a stream.
package partial

import "unicode/utf8"

// Cut parts text before a last character that the next piece may complete.
func Cut[T string | []byte](text T) (whole, rest T) {
	for i := len(text) - 1; i >= 0 && i > len(text)-utf8.UTFMax && text[i] >= utf8.RuneSelf; i-- {
		if !utf8.FullRune([]byte(text[i:])) {
			return text[:i], text[i:]
		}
	}
	return text, text[len(text):]
}
