package dotenv

import (
	"errors"
	"strings"
	"unicode"
)

// cutValue reads the value that follows "=" and returns the lines after it.
func cutValue(text string) (value, rest string, err error) {
	line, rest, _ := strings.Cut(text, "\n")
	start := strings.TrimLeftFunc(line, unicode.IsSpace)
	switch {
	case strings.HasPrefix(start, `"`), strings.HasPrefix(start, "'"):
		return cutQuoted(text[len(line)-len(start):])
	case strings.HasPrefix(start, "“"), strings.HasPrefix(start, "‘"):
		return "", "", errors.New(`the value starts with a curly quote; use straight quotes (" or ')`)
	}
	return strings.TrimSpace(withoutComment(line)), rest, nil
}

// withoutComment cuts at a # that follows a space, so that a#b stays whole.
func withoutComment(line string) string {
	afterSpace := false
	for i, r := range line {
		if r == '#' && afterSpace {
			return line[:i]
		}
		afterSpace = unicode.IsSpace(r)
	}
	return line
}

func cutQuoted(text string) (value, rest string, err error) {
	quote := text[0]
	end := closingQuote(text)
	if end > 0 {
		if after, rest, _ := strings.Cut(text[end+1:], "\n"); isBlank(after) {
			return unescape(text[1:end], quote), rest, nil
		}
	}
	// Files written for tools that only strip the outer quotes have lines
	// such as A="{"a":1}" and B="C:\dir\".
	line, rest, _ := strings.Cut(text, "\n")
	if line = strings.TrimSpace(line); len(line) > 1 && line[len(line)-1] == quote {
		return unescape(line[1:len(line)-1], quote), rest, nil
	}
	if end > 0 && end < len(line) {
		return "", "", errors.New("text follows the closing quote; move it inside the quotes, or start a comment with #")
	}
	return "", "", errors.New("the quote that opens the value is not closed; add the closing one")
}

// closingQuote returns the index of the quote that matches text[0], or -1.
func closingQuote(text string) int {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == text[0]:
			return i
		case text[i] == '\\' && text[0] == '"':
			i++
		}
	}
	return -1
}

var escapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\\`, `\`, `\"`, `"`)

func unescape(value string, quote byte) string {
	if quote == '\'' {
		return value
	}
	return escapes.Replace(value)
}
