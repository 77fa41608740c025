package completion

import "strings"

// A matcher finds a signal in a stream, by Knuth-Morris-Pratt.
type matcher struct {
	signal   string
	fallback []int // for each length matched, the next shorter one to try
	matched  int
}

func newMatcher(signal string) matcher {
	m := matcher{signal: signal, fallback: make([]int, len(signal)+1)}
	for i := 1; i < len(signal); i++ {
		m.step(signal[i])
		m.fallback[i+1] = m.matched
	}
	m.matched = 0
	return m
}

func (m *matcher) step(c byte) {
	for m.matched > 0 && m.signal[m.matched] != c {
		m.matched = m.fallback[m.matched]
	}
	if m.signal[m.matched] == c {
		m.matched++
	}
}

// next reads text to the end of the next signal, or else to its own end.
func (m *matcher) next(text string) (n int, found bool) {
	for n < len(text) {
		if m.matched == 0 {
			skip := strings.IndexByte(text[n:], m.signal[0])
			if skip < 0 {
				break
			}
			if n += skip; len(text)-n >= len(m.signal) {
				if i := strings.Index(text[n:], m.signal); i >= 0 {
					return n + i + len(m.signal), true
				}
				n = len(text) - len(m.signal)
			}
		}
		m.step(text[n])
		if n++; m.matched == len(m.signal) {
			m.matched = 0
			return n, true
		}
	}
	return len(text), false
}
