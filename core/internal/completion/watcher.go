package completion

import "unicode/utf8"

// maxRecent is how much text gathers before it is boiled down to a history.
const maxRecent = 32 << 10

// A watcher follows one signal. Away from it, words are only searched and
// copied: what surrounds a signal is worked out when one turns up.
type watcher struct {
	matcher
	echoes *echoes

	history history
	recent  []byte // the words since the history; a newline stands for the end of a message too
	offset  int64  // bytes read

	// On the current line, the signal with no word before it and the latest with one.
	opening, closing candidate

	countedAt int64 // where the line ends on which the signal counted, or 0
	mentioned bool
}

func (w *watcher) write(text string) {
	for text != "" {
		n, found := w.next(text[:pieceLen(text)])
		if w.opening.live || w.closing.live {
			w.follow(text[:n])
		}
		if w.countedAt > 0 {
			return
		}
		w.recent = append(w.recent, text[:n]...)
		w.offset += int64(n)
		text = text[n:]
		if found {
			w.sight()
		} else if len(w.recent) > maxRecent {
			// Enough stays for a signal with a message's end after every byte.
			w.forget(len(w.recent) - 2*len(w.signal))
		}
	}
}

// pieceLen bounds what is copied at once, and splits no character.
func pieceLen(text string) int {
	if len(text) <= maxRecent {
		return len(text)
	}
	return charStart(text, maxRecent)
}

func charStart[T string | []byte](text T, i int) int {
	for back := i; back > 0 && back > i-utf8.UTFMax; back-- {
		if utf8.RuneStart(text[back]) {
			return back
		}
	}
	return i
}

func (w *watcher) endMessage() {
	w.follow("\n")
	if n := len(w.recent); n > 0 && w.recent[n-1] != '\n' {
		w.recent = append(w.recent, '\n')
	}
}

// follow shows the candidates the text that comes after them.
func (w *watcher) follow(text string) {
	for i, r := range text {
		switch {
		case !w.opening.live && !w.closing.live:
			return
		case isLineEnd(r):
			if w.opening.counts() || w.closing.counts() {
				w.countedAt = w.offset + int64(i)
			}
			w.opening.live, w.closing.live = false, false
		default:
			w.opening.read(r, w.echoes)
			if w.closing.read(r, w.echoes) {
				w.mentioned = true
			}
		}
	}
}

// sight makes a candidate of the signal that the recent words end with.
func (w *watcher) sight() {
	start := len(w.recent)
	for left := len(w.signal); left > 0; {
		if start--; w.recent[start] != '\n' {
			left--
		}
	}
	w.forget(start)
	if isASCIIWord(w.history.lastByte) && isASCIIWord(w.signal[0]) {
		return
	}
	c := candidate{
		live:       true,
		opensLine:  !w.history.wordOnLine,
		echo:       w.echoes.leadsTo(&w.history),
		mayBeGlued: isASCIIWord(w.signal[len(w.signal)-1]),
	}
	if c.opensLine {
		w.opening = c
	} else {
		w.closing = c
	}
}

// forget moves the first n recent bytes into the history.
func (w *watcher) forget(n int) {
	n = charStart(w.recent, n)
	w.history.add(w.recent[:n])
	w.recent = w.recent[:copy(w.recent, w.recent[n:])]
}
