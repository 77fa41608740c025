package sessions

import (
	"bytes"
	"io"
	"strings"
)

// couldBeSyntax spares a secret that is a short plain word or number, since masking
// every "content" or "1000000" would ruin the session.
func couldBeSyntax(secret string) bool {
	return len(secret) < 12 && (!strings.ContainsAny(secret, "0123456789") || strings.Trim(secret, "0123456789") == "")
}

// Masker overwrites secrets with asterisks. It keeps their length, since some
// sessions refer to byte offsets in themselves.
type Masker struct {
	to      io.Writer
	secrets [][]byte
	longest int
	// held is the unwritten end of the stream, as it came and as it will go.
	held, masked []byte
}

// Mask returns a Masker, which must be flushed.
func Mask(to io.Writer, secrets []string) *Masker {
	m := &Masker{to: to}
	for _, secret := range secrets {
		if !couldBeSyntax(secret) {
			m.secrets, m.longest = append(m.secrets, []byte(secret)), max(m.longest, len(secret))
		}
	}
	return m
}

func (m *Masker) Write(p []byte) (int, error) {
	m.held, m.masked = append(m.held, p...), append(m.masked, p...)
	for _, secret := range m.secrets {
		for from := 0; ; from++ {
			at := bytes.Index(m.held[from:], secret)
			if at < 0 {
				break
			}
			from += at
			for i := range secret {
				m.masked[from+i] = '*'
			}
		}
	}
	return len(p), m.emit(max(0, len(m.held)-m.longest))
}

// Flush writes the rest.
func (m *Masker) Flush() error { return m.emit(len(m.held)) }

func (m *Masker) emit(n int) error {
	_, err := m.to.Write(m.masked[:n])
	m.held, m.masked = append(m.held[:0], m.held[n:]...), append(m.masked[:0], m.masked[n:]...)
	return err
}
