package output

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// The validator's cost grows with the square of the depth, and it computes
// with every number exactly.
const (
	maxDepth  = 200
	maxDigits = 1000
)

func quote(text string) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(text); err != nil {
		return nil, &Miss{Reason: err.Error(), Raw: text}
	}
	return bytes.TrimSpace(out.Bytes()), nil
}

// unfence strips a Markdown code fence, and the name of its language.
func unfence(text string) string {
	if !strings.HasPrefix(text, "`") && !strings.HasPrefix(text, "~~~") {
		return text
	}
	body := strings.Trim(text, text[:1])
	first, rest, _ := strings.Cut(body, "\n")
	if validTag(strings.TrimSpace(first)) && strings.TrimSpace(rest) != "" {
		return rest
	}
	if len(body) > 4 && strings.EqualFold(body[:4], "json") {
		return body[4:]
	}
	return body
}

// compact checks that text is one JSON value within the limits, and removes
// its spaces. Numbers and the order of keys stay as they were written.
func compact(text string) (json.RawMessage, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("it is empty")
	}
	// Unlike Compact, Unmarshal says where the fault is.
	var raw json.RawMessage
	if err := json.Unmarshal([]byte(text), &raw); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:max(0, syntax.Offset-1)], "\n"), err)
		}
		return nil, err
	}
	var out bytes.Buffer
	if err := json.Compact(&out, raw); err != nil {
		return nil, err
	}
	return out.Bytes(), checkLimits(out.Bytes())
}

// checkLimits takes valid, compact JSON.
func checkLimits(data []byte) error {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			for i++; data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case c == '[' || c == '{':
			if depth++; depth > maxDepth {
				return fmt.Errorf("it is nested deeper than the limit of %d levels", maxDepth)
			}
		case c == ']' || c == '}':
			depth--
		case '0' <= c && c <= '9':
			size := bytes.IndexAny(data[i:], ",]}")
			if size < 0 {
				size = len(data) - i
			}
			if tooLong(data[i : i+size]) {
				return fmt.Errorf("a number passes the limit of %d digits, or of that exponent; write it as a string", maxDigits)
			}
			i += size - 1
		}
	}
	return nil
}

func tooLong(number []byte) bool {
	if i := bytes.IndexAny(number, "eE"); i >= 0 {
		if exponent, err := strconv.Atoi(string(number[i+1:])); err != nil || exponent > maxDigits || exponent < -maxDigits {
			return true
		}
		number = number[:i]
	}
	return len(number)-bytes.Count(number, []byte(".")) > maxDigits
}
