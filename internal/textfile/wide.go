package textfile

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// An encoding is one form of UTF-16 or UTF-32.
type encoding struct {
	name  string
	width int
	order binary.ByteOrder
}

// UTF-32 comes first because its little-endian mark begins with that of UTF-16.
var encodings = []encoding{
	{"UTF-32", 4, binary.LittleEndian},
	{"UTF-32", 4, binary.BigEndian},
	{"UTF-16", 2, binary.LittleEndian},
	{"UTF-16", 2, binary.BigEndian},
}

func markedEncoding(data []byte) (encoding, bool) {
	for _, enc := range encodings {
		if len(data) >= enc.width && enc.unit(data) == '\ufeff' {
			return enc, true
		}
	}
	return encoding{}, false
}

// decodeUnmarked recognises wide text by its ASCII characters, which are what
// puts NUL bytes in it: the encoding that yields most of them is the right one.
func decodeUnmarked(data []byte) (string, bool) {
	if bytes.IndexByte(data, 0) < 0 {
		return "", false
	}
	best, most := "", 0
	for _, enc := range encodings {
		text, ok := enc.decode(data)
		if !ok || strings.ContainsFunc(text, isBinary) {
			continue
		}
		// Line ends break a tie, since 一 read backwards is the letter N.
		if n := countASCII(text); n > most || n == most && strings.ContainsAny(text, "\r\n") {
			best, most = text, n
		}
	}
	// UTF-8 with a stray NUL also decodes as UTF-16, into ideographs.
	narrow := utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool { return r != 0 && isBinary(r) })
	if narrow && most*2 < utf8.RuneCountInString(best) {
		return "", false
	}
	return best, most > 0
}

func isBinary(r rune) bool {
	return r < ' ' && !strings.ContainsRune("\t\n\v\f\r\x1a\x1b", r)
}

func countASCII(text string) int {
	n := 0
	for i := range len(text) {
		if text[i] < utf8.RuneSelf {
			n++
		}
	}
	return n
}

func (e encoding) unit(data []byte) rune {
	if e.width == 2 {
		return rune(e.order.Uint16(data))
	}
	return rune(e.order.Uint32(data))
}

// decode returns the text up to the first fault, and whether there was none.
func (e encoding) decode(data []byte) (string, bool) {
	var text strings.Builder
	for len(data) >= e.width {
		r := e.unit(data)
		data = data[e.width:]
		if e.width == 2 && utf16.IsSurrogate(r) && len(data) >= 2 {
			if r = utf16.DecodeRune(r, e.unit(data)); r == utf8.RuneError {
				return text.String(), false
			}
			data = data[2:]
		}
		if !utf8.ValidRune(r) {
			return text.String(), false
		}
		text.WriteRune(r)
	}
	// DOS tools append Ctrl-Z as one byte, whatever the encoding.
	return text.String(), len(data) == 0 || string(data) == ctrlZ
}
