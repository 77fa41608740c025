// Package output takes a structured answer from an agent's words: the last
// <tag>...</tag>, as a string or as JSON that fits a schema.
package output

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const maxTagLen = 64

// A Spec says what answer is wanted. It is safe for concurrent use.
type Spec struct {
	open, close string
	schema      *jsonschema.Schema // nil if the answer is a string
	schemaText  string
}

// A Miss is an answer that is absent or unusable.
type Miss struct {
	Reason string
	Raw    string // the tag's content; empty if there was no tag
}

func (m *Miss) Error() string { return m.Reason }

// New returns the spec for an answer in tag. With a nil schema the answer is a
// trimmed string.
func New(tag string, schema []byte) (*Spec, error) {
	if !validTag(tag) {
		return nil, fmt.Errorf("%.80q cannot be an output tag; give a name such as result, without angle brackets (up to %d letters, digits and any of _-.:)",
			tag, maxTagLen)
	}
	spec := &Spec{open: "<" + tag + ">", close: "</" + tag + ">"}
	if schema != nil {
		var err error
		if spec.schema, err = compile(string(schema)); err != nil {
			return nil, err
		}
		spec.schemaText = strings.TrimSpace(string(schema))
	}
	return spec, nil
}

func validTag(tag string) bool {
	return tag != "" && utf8.RuneCountInString(tag) <= maxTagLen && !strings.ContainsFunc(tag, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:", r)
	})
}

// Correction returns the words that tell the agent what was wrong, and ask again.
func (s *Spec) Correction(miss *Miss) string {
	// No closing tag follows an opening one, so that an echo of this is no answer.
	text := fmt.Sprintf("Do not redo the work, but give your whole answer again, with %s after it and %s before it. The last one could not be used: %s.",
		s.close, s.open, miss.Reason)
	if s.schema == nil {
		return text + "\n"
	}
	return text + "\n\nBetween the tags write only JSON that fits this JSON Schema:\n\n" + s.schemaText + "\n"
}

// answer turns the content of the tag into the result.
func (s *Spec) answer(raw string) (json.RawMessage, error) {
	text := strings.TrimSpace(strings.ToValidUTF8(raw, "\ufffd"))
	if s.schema == nil {
		return quote(text)
	}
	answer, err := compact(unfence(text))
	if err != nil {
		return nil, &Miss{Reason: fmt.Sprintf("the content of %s is not usable JSON: %v", s.open, err), Raw: raw}
	}
	if err := validate(s.schema, answer); err != nil {
		return nil, &Miss{Reason: fmt.Sprintf("the JSON in %s does not fit the schema: %v", s.open, err), Raw: raw}
	}
	return answer, nil
}
