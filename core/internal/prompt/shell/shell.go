// Package shell puts arguments into a shell script as data.
//
// A value never becomes part of the script: it travels in a variable, and the
// script gets a reference that is quoted to suit its place. So a misreading of
// the script can spoil quoting but cannot make a value into syntax. What is
// left are the places where a shell runs the content of a variable, and those
// are refused. Since sh is dash, bash or BusyBox, a place is refused if any of
// them would.
package shell

import (
	"fmt"
	"strings"
)

// An Argument is a value that the script finds in an environment variable.
type Argument struct {
	Name     string // of the placeholder, for messages
	Variable string
	Value    string
}

// Join returns the script pieces[0], args[0], pieces[1] and so on. No piece
// may hold a NUL byte.
func Join(pieces []string, args []Argument) (string, error) {
	if len(args) == 0 {
		return pieces[0], nil
	}
	p := &parser{rest: strings.Join(pieces, string(hole)), args: args}
	p.checkContinuations()
	p.list(false)
	if p.stores && p.evaluates {
		p.distrust("an expression that sets variables and also computes with or runs one")
	}
	if p.hazard != "" {
		p.numbersOnly(0, "in "+p.hazard)
	}
	if p.err != nil {
		return "", p.err
	}

	var script strings.Builder
	for i, ref := range p.refs {
		piece := pieces[i]
		if ref.afterDollar {
			piece = strings.TrimSuffix(piece, "$") + `\$`
		}
		script.WriteString(piece)
		fmt.Fprintf(&script, string(ref.form), args[i].Variable)
	}
	return script.String() + pieces[len(args)], nil
}

// Markers in the script and in the words that are read from it.
const (
	hole    = '\x00' // an argument
	dynamic = '\x01' // any other expansion
)

// A form is the way to refer to a variable in one kind of place.
type form string

const (
	bare     form = `"${%s}"`
	inSingle form = `'"${%s}"'`
	unsplit  form = `${%s}` // where nothing is split, and quotes would be kept
)

type reference struct {
	form        form
	afterDollar bool // the $ in ${{PRICE}} is a plain one
}

const maxDepth = 32

// A parser reads as much of a script as it takes to place the arguments.
type parser struct {
	rest     string
	args     []Argument
	refs     []reference // one for each argument passed so far
	hereDocs []hereDoc   // announced on the current line
	depth    int
	err      error

	hazard    string // a construct that could run an argument from anywhere in the script
	stores    bool   // an argument may have got into another variable
	evaluates bool   // a variable is used as a command or in arithmetic
}

func (p *parser) accept(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) next() byte {
	c := p.rest[0]
	p.rest = p.rest[1:]
	return c
}

// more reports whether there is text left, and fails if there is none, since
// opener is then never closed.
func (p *parser) more(opener string) bool {
	if p.rest == "" {
		p.fail(fmt.Errorf("the shell expression does not close its %s; note that any backtick ends the expression", opener))
	}
	return p.err == nil
}

func (p *parser) nested(read func()) {
	if p.depth++; p.depth > maxDepth {
		p.fail(fmt.Errorf("the shell expression is nested more than %d deep; move it into a script", maxDepth))
	} else {
		read()
	}
	p.depth--
}

// place notes one argument for each hole in text.
func (p *parser) place(text string, f form) {
	for range strings.Count(text, string(hole)) {
		p.refs = append(p.refs, reference{form: f})
	}
}

// checkContinuations spares the parser operators that are split over lines.
func (p *parser) checkContinuations() {
	for line := range strings.Lines(p.rest) {
		if before, ok := strings.CutSuffix(line, "\\\n"); ok && !strings.HasSuffix(before, " ") && !strings.HasSuffix(before, "\t") {
			p.distrust(`an expression with no space before the \ that ends a line`)
		}
	}
}
