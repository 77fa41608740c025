// Package redact hides secret values in text that is shown or stored.
package redact

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const mark = "[redacted]"

// A Redactor replaces secrets with "[redacted]". It is safe for concurrent
// use, and a nil one redacts nothing.
type Redactor struct {
	secrets *automaton // nil if there are none
}

// New returns a redactor for secrets, as they are and as JSON escapes them.
// Empty ones are ignored.
func New(secrets []string) *Redactor {
	var patterns []string
	for _, secret := range secrets {
		if secret != "" {
			patterns = append(patterns, spellings(secret)...)
		}
	}
	if patterns == nil {
		return &Redactor{}
	}
	return &Redactor{secrets: newAutomaton(patterns)}
}

// String returns s without its secrets. Those that overlap get one mark.
func (r *Redactor) String(s string) string {
	if r == nil || r.secrets == nil {
		return s
	}
	stream := Stream{secrets: r.secrets}
	return stream.Write(s) + stream.Flush()
}

// Stream returns a redactor for one text that arrives in pieces.
func (r *Redactor) Stream() *Stream {
	if r == nil {
		return &Stream{}
	}
	return &Stream{secrets: r.secrets}
}

// spellings returns secret, and what the common JSON encoders make of it.
func spellings(secret string) []string {
	all := []string{secret}
	for _, escapeHTML := range []bool{false, true} {
		var out strings.Builder
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(escapeHTML)
		if encoder.Encode(secret) == nil {
			all = append(all, strings.TrimSuffix(out.String()[1:], "\"\n"))
		}
	}
	for _, escaped := range all[1:] {
		all = append(all, asciiOnly(escaped), strings.ReplaceAll(escaped, "/", `\/`))
	}
	return all
}

func asciiOnly(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}
