package completion

import (
	"unicode"
	"unicode/utf8"
)

// contextLen is how many letters on either side of a signal are compared with
// the prompt. Spaces, case and decoration are left out, since an echo that is
// quoted or wrapped anew changes them.
const contextLen = 48

// A history is all that matters of the text before a signal.
type history struct {
	letters    [contextLen]rune // and full stops; the latest first, 0 where there is none
	wordOnLine bool
	lastByte   byte
}

// add reads text backwards, and only as far as it must.
func (h *history) add(text []byte) {
	if len(text) == 0 {
		return
	}
	h.lastByte = text[len(text)-1]
	var letters [contextLen]rune
	n, lineKnown := 0, false
	for n < contextLen || !lineKnown {
		if text = trimDecoration(text, n < contextLen, !lineKnown); len(text) == 0 {
			break
		}
		r, size := rune(text[len(text)-1]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeLastRune(text)
		}
		text = text[:len(text)-size]
		word := isWord(r)
		if !lineKnown && (word || isLineEnd(r)) {
			h.wordOnLine, lineKnown = word, true
		}
		if n < contextLen && (word || isStop(r)) {
			letters[n] = unicode.ToLower(r)
			n++
		}
	}
	copy(letters[n:], h.letters[:])
	h.letters = letters
}

// Kinds of byte, for skipping rulers and progress bars quickly.
const (
	wordByte = 1 << iota // or a part of a longer character
	stopByte
	lineEndByte
)

var byteKinds = func() (kinds [256]uint8) {
	for r := range rune(len(kinds)) {
		switch {
		case r >= utf8.RuneSelf || isWord(r):
			kinds[r] = wordByte
		case isStop(r):
			kinds[r] = stopByte
		case isLineEnd(r):
			kinds[r] = lineEndByte
		}
	}
	return kinds
}()

// trimDecoration cuts off the bytes at the end of text that tell nothing.
func trimDecoration(text []byte, keepStops, keepLineEnds bool) []byte {
	keep := uint8(wordByte)
	if keepStops {
		keep |= stopByte
	}
	if keepLineEnds {
		keep |= lineEndByte
	}
	end := len(text)
	for end > 0 && byteKinds[text[end-1]]&keep == 0 {
		end--
	}
	return text[:end]
}

const lineEnds = "\r\n"

func isLineEnd(r rune) bool { return r == '\n' || r == '\r' }

func isStop(r rune) bool { return r == '.' || r == '!' || r == '?' || r == '。' }

func isWord(r rune) bool {
	if r < utf8.RuneSelf {
		return isASCIIWord(byte(r))
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r)
}

func isASCIIWord(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9'
}
