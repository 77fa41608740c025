package completion

import (
	"unicode"
	"unicode/utf8"
)

// A candidate is a signal whose line has not ended yet.
type candidate struct {
	live       bool
	opensLine  bool
	echo       bool // the words around it are the prompt's
	mayBeGlued bool // a letter next would make it part of a longer word

	wordFollows bool
	ownWords    bool // what follows has left every sentence of the prompt
	node        node // else, how far it has come in echoes.after
}

// counts gives the verdict for a line that ends here.
func (c *candidate) counts() bool {
	switch {
	case !c.live:
		return false
	case c.wordFollows:
		return !c.echo && c.ownWords
	default:
		return c.opensLine || !c.echo
	}
}

// read takes the next character of the line, and reports whether it makes the
// signal a mention.
func (c *candidate) read(r rune, e *echoes) (mention bool) {
	glued := c.mayBeGlued && r < utf8.RuneSelf && isASCIIWord(byte(r))
	c.mayBeGlued = false
	switch {
	case !c.live || c.ownWords || !isWord(r):
	case glued || c.echo:
		c.live = false
	case !c.opensLine:
		c.live = false
		return true
	default:
		c.wordFollows = true
		c.node = e.after.child(c.node, unicode.ToLower(r))
		c.ownWords = c.node == 0
		c.echo = e.after.ends(c.node)
	}
	return false
}
