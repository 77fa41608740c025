package prompt

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	textToken        tokenKind = iota
	placeholderToken           // text is the name
	expressionToken            // text is the command
	unclosedToken              // an expression with no end
)

type token struct {
	kind   tokenKind
	text   string
	offset int
}

// A scanner follows just enough Markdown to tell an expression from prose.
type scanner struct {
	text        string
	inCode      bool // between single backticks
	commentEnd  int  // the offset at which the latest HTML comment ends
	lastComment int  // the offset of the last "-->", to keep unclosed comments linear
}

// scan splits the text of a prompt file into tokens.
func scan(text string) iter.Seq[token] {
	return func(yield func(token) bool) {
		s := scanner{text: text, lastComment: strings.LastIndex(text, "-->")}
		plain := 0
		for i := 0; i < len(text); {
			found, size, ok := s.at(i)
			if ok {
				found.offset = i
				if !yield(token{textToken, text[plain:i], plain}) || !yield(found) {
					return
				}
				plain = i + size
			}
			i += size
		}
		yield(token{textToken, text[plain:], plain})
	}
}

// at reads what starts at offset i. If ok is false, size bytes are plain text.
func (s *scanner) at(i int) (found token, size int, ok bool) {
	switch rest := s.text[i:]; rest[0] {
	case '\\':
		if strings.HasPrefix(rest, `\{{`) {
			return token{text: "{{"}, 3, true
		}
		if strings.HasPrefix(rest, "\\!`") {
			return token{text: "!"}, 2, true
		}
	case '{':
		if name, size := placeholder(rest); size > 0 {
			return token{kind: placeholderToken, text: name}, size, true
		}
	case '!':
		if i >= s.commentEnd && s.opensExpression(i) {
			command, after, closed := strings.Cut(rest[2:], "`")
			if !closed || ranOn(command, after) {
				return token{kind: unclosedToken}, len(rest), true
			}
			return token{kind: expressionToken, text: command}, len(command) + 3, true
		}
	case '`':
		size = len(rest) - len(strings.TrimLeft(rest, "`"))
		if size != 2 && i >= s.commentEnd {
			s.inCode = size == 1 && !s.inCode
		}
		return token{}, size, false
	case '<':
		if strings.HasPrefix(rest, "<!--") && i >= s.commentEnd && i+2 <= s.lastComment && !s.quotedAt(i) {
			s.commentEnd = i + 2 + strings.Index(rest[2:], "-->")
		}
	case '\n':
		if strings.HasPrefix(strings.TrimLeft(rest[1:], " \t"), "\n") {
			s.inCode = false
		}
	}
	return token{}, 1, false
}

// quotedAt reports whether a code span opens just before offset i. It asks for
// more than inCode, so that a stray backtick cannot switch a comment off.
func (s *scanner) quotedAt(i int) bool {
	return s.inCode && s.text[i-1] == '`'
}

// opensExpression tells !`date` from the end of `vec!`.
func (s *scanner) opensExpression(i int) bool {
	after, ok := strings.CutPrefix(s.text[i:], "!`")
	if !ok || after == "" || after[0] == '`' {
		return false
	}
	previous, _ := utf8.DecodeLastRuneInString(s.text[:i])
	proseFollows := strings.IndexByte(" \t\n,;)]?", after[0]) >= 0 ||
		(after[0] == '.' || after[0] == ':') && (len(after) == 1 || after[1] == ' ' || after[1] == '\n')
	if s.inCode {
		return unicode.IsSpace(previous) && !proseFollows
	}
	endsWord := unicode.IsLetter(previous) || unicode.IsDigit(previous)
	return !endsWord || !proseFollows
}

// ranOn reports whether a command has swallowed the prose up to the opening
// backtick of something else, on a later line.
func ranOn(command, after string) bool {
	return strings.Contains(command, "\n") && (strings.HasPrefix(after, "`") || nameLen(after) > 0)
}

// placeholder reads the {{ NAME }} that text starts with. If there is none,
// size is 0.
func placeholder(text string) (name string, size int) {
	rest, ok := strings.CutPrefix(text, "{{")
	if !ok {
		return "", 0
	}
	rest = strings.TrimLeftFunc(rest, isPadding)
	name = rest[:nameLen(rest)]
	rest, ok = strings.CutPrefix(strings.TrimLeftFunc(rest[len(name):], isPadding), "}}")
	if !ok || name == "" {
		return "", 0
	}
	return name, len(text) - len(rest)
}

func isPadding(r rune) bool {
	return r != '\n' && unicode.IsSpace(r)
}
