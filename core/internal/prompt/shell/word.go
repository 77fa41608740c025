package shell

import "strings"

// A word is one word of a command, less its quotes.
type word struct {
	text   string // with markers for arguments and other expansions
	quoted bool
	from   int // the index of its first argument, those in substitutions included
}

const (
	wordEnds  = " \t\n;&|<>()"
	nameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"
)

func (p *parser) word() word {
	w := word{from: len(p.refs)}
	var text strings.Builder
	for p.rest != "" && strings.IndexByte(wordEnds, p.rest[0]) < 0 {
		switch c := p.next(); c {
		case '\'':
			w.quoted = true
			text.WriteString(p.singleQuoted())
		case '"':
			w.quoted = true
			text.WriteString(p.doubleQuoted())
		case '\\':
			w.quoted = true
			text.WriteString(p.escaped())
		default:
			if c == '$' && strings.HasPrefix(p.rest, "'") {
				p.checkDollarQuote()
			}
			text.WriteByte(p.expand(c, bare))
		}
	}
	w.text = text.String()
	return w
}

func (p *parser) escaped() string {
	if p.rest == "" || p.rest[0] == hole {
		return ""
	}
	return string([]byte{p.next()})
}

func (p *parser) singleQuoted() string {
	text, rest, closed := strings.Cut(p.rest, "'")
	p.place(text, inSingle)
	if p.rest = rest; !closed {
		p.more("single quote")
	}
	return text
}

// checkDollarQuote looks ahead at $'...', which only some shells know.
func (p *parser) checkDollarQuote() {
	text, _, _ := strings.Cut(p.rest[1:], "'")
	if strings.HasSuffix(text, `\`) || strings.ContainsRune(text, hole) {
		p.distrust("an expression with $'...', which shells read differently")
	}
}

func (p *parser) doubleQuoted() string {
	var text strings.Builder
	for p.more("double quote") && !p.accept(`"`) {
		if c := p.next(); c == '\\' {
			text.WriteString(p.escaped())
		} else {
			text.WriteByte(p.expand(c, unsplit))
		}
	}
	return text.String()
}

// expand reads the expansion that the byte c starts, and returns its marker.
// If c starts none, it returns c. An argument there gets the form f.
func (p *parser) expand(c byte, f form) byte {
	switch {
	case c == hole:
		p.refs = append(p.refs, reference{form: f})
		return hole
	case c != '$':
		return c
	case p.accept(string(hole)):
		p.refs = append(p.refs, reference{form: f, afterDollar: true})
		return hole
	case p.accept("(("):
		p.nested(p.arithmetic)
	case p.accept("("):
		p.substitution()
	case p.accept("{"):
		p.nested(p.parameter)
	case p.accept("["):
		p.distrust("an expression with $[...]")
	default:
		p.accept("$")
	}
	return dynamic
}

// arithmetic reads the rest of $((...)), in which bash runs the command
// substitutions that it finds in a value such as a[$(id)].
func (p *parser) arithmetic() {
	from := len(p.refs)
	for open := 2; open > 0 && p.more("(("); {
		switch c := p.expand(p.next(), unsplit); {
		case c == '(':
			open++
		case c == ')':
			if open--; open == 1 && !strings.HasPrefix(p.rest, ")") {
				p.distrust("an expression with (( that is not arithmetic")
			}
		case c == '\'' || c == '"' || c == '\\':
			p.distrust("an expression with quotes in arithmetic")
		case c == dynamic || strings.IndexByte(nameBytes, c) >= 0 && c > '9':
			p.evaluates = true
		}
	}
	p.numbersOnly(from, "in arithmetic")
}

// parameter reads the rest of ${...}.
func (p *parser) parameter() {
	from := len(p.refs)
	p.accept("#")
	if rest := strings.TrimLeft(p.rest, nameBytes); rest != p.rest {
		p.rest = rest
	} else if !p.accept("@") {
		p.accept("*")
	}
	// Beyond these operators lie the offsets, subscripts and indirections of
	// bash, which evaluate what they are given.
	operator := strings.TrimPrefix(p.rest, ":")
	portable := operator != "" && strings.IndexByte("}-=?+#%", operator[0]) >= 0
	p.stores = p.stores || strings.HasPrefix(operator, "=")

	for p.more("${") && !p.accept("}") {
		switch c := p.next(); c {
		case '"':
			p.doubleQuoted()
		case '\\':
			p.escaped()
		case '\'':
			p.distrust("an expression with a single quote in ${...}, which shells read differently")
		default:
			p.expand(c, bare)
		}
	}
	if !portable {
		p.evaluates = true
		p.numbersOnly(from, "in this form of ${...}")
	}
}
