package completion

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// These bound the work and the memory that any prompt can cost.
const (
	maxPromptSignals = 1 << 14
	maxContextBytes  = 1 << 10
)

// echoes holds what the prompt says on either side of a signal.
type echoes struct {
	before trie // read backwards
	after  trie
}

func findEchoes(prompt, signal string) *echoes {
	e := &echoes{before: newTrie(), after: newTrie()}
	end := 0
	for range maxPromptSignals {
		i := strings.Index(prompt[end:], signal)
		if i < 0 {
			break
		}
		start := end + i
		end = start + len(signal)
		e.before.add(leadIn(prompt[max(0, start-maxContextBytes):start]))
		e.after.add(leadOut(prompt[end:min(len(prompt), end+maxContextBytes)]))
	}
	return e
}

// leadsTo reports whether the words so far end as the prompt does before a signal.
func (e *echoes) leadsTo(h *history) bool {
	var at node
	for _, r := range &h.letters {
		if at = e.before.child(at, r); at == 0 || e.before.ends(at) {
			break
		}
	}
	return at != 0 && e.before.ends(at)
}

// leadIn returns the letters, last first, that an echo has before the signal.
// They reach to the start of the signal's sentence, which may be quoted alone.
// Where the signal itself starts one they reach as far as they can, or a prompt
// that asks for "Done. SIGNAL" would make that very answer an echo.
func leadIn(text string) []rune {
	var letters []rune
	wholeSentences, next := false, ' '
	for text != "" && len(letters) < contextLen {
		r, size := utf8.DecodeLastRuneInString(text)
		text = text[:len(text)-size]
		// A line that starts in lower case continues a wrapped sentence.
		if isStop(r) || isLineEnd(r) && !unicode.IsLower(next) {
			if wholeSentences = wholeSentences || len(letters) == 0; !wholeSentences {
				break
			}
		}
		if isWord(r) || isStop(r) {
			letters, next = append(letters, unicode.ToLower(r)), r
		}
	}
	return letters
}

// leadOut returns the letters after the signal, to the end of a sentence.
func leadOut(text string) []rune {
	var letters []rune
	for _, r := range text {
		if len(letters) == contextLen || isStop(r) && len(letters) > 0 {
			break
		}
		if isWord(r) {
			letters = append(letters, unicode.ToLower(r))
		}
	}
	return letters
}
