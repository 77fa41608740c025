package shell

import "strings"

// list reads commands to the end of the script or, if inParens, to the
// closing parenthesis.
func (p *parser) list(inParens bool) {
	var cmd command
	for p.rest != "" {
		switch {
		case p.accept(" "), p.accept("\t"), p.accept("\\\n"):
		case p.accept("#"):
			comment, _, _ := strings.Cut(p.rest, "\n")
			p.place(comment, unsplit)
			p.rest = p.rest[len(comment):]
		case p.accept("\n"):
			p.hereDocBodies()
			p.endCommand(&cmd)
		case p.accept(";;"), p.accept(";&"):
			p.endCommand(&cmd)
			cmd.expects = casePattern
		case p.accept(";"), p.accept("&"), p.accept("|"):
			p.endCommand(&cmd)
		case p.accept(")"):
			p.endCommand(&cmd)
			if inParens && cmd.expects != casePattern {
				return
			}
			cmd = command{}
		case p.accept("("):
			p.parenthesis(&cmd)
		case p.rest[0] == '<' || p.rest[0] == '>':
			p.redirection()
		default:
			if w := p.word(); !p.namesDescriptor(w) {
				p.addWord(&cmd, w)
			}
		}
	}
	p.endCommand(&cmd)
	if inParens {
		p.more("(")
	}
}

// substitution reads the rest of $(...), whose here-documents are its own.
func (p *parser) substitution() {
	outer := p.hereDocs
	p.hereDocs = nil
	p.nested(func() { p.list(true) })
	if len(p.hereDocs) > 0 {
		p.distrust("an expression with a here-document that starts in $(...) and ends outside it")
	}
	p.hereDocs = outer
}

// parenthesis reads what follows a "(" that is not part of an expansion.
func (p *parser) parenthesis(cmd *command) {
	switch {
	case cmd.expects == casePattern:
		return
	case strings.HasSuffix(cmd.last.text, "="):
		p.distrust("an expression with an array")
	case strings.HasPrefix(p.rest, "("):
		p.distrust("an expression with ((...))")
	case cmd.expects != commandName:
		p.stores = true // a function, which gets its words as variables
	}
	p.nested(func() { p.list(true) })
	*cmd = command{}
}

// namesDescriptor reports whether w is the 2 of 2>file, or the {fd} of {fd}>file.
func (p *parser) namesDescriptor(w word) bool {
	return (strings.HasPrefix(p.rest, "<") || strings.HasPrefix(p.rest, ">")) && !w.quoted && w.from == len(p.refs) &&
		(isDigits(w.text) || len(w.text) > 1 && w.text[0] == '{')
}

func (p *parser) redirection() {
	switch {
	case p.accept("<("), p.accept(">("):
		p.substitution()
	case p.accept("<<<"):
		p.operand()
	case p.accept("<<"):
		p.announceHereDoc()
	case p.accept(">&"), p.accept("<&"):
		// bash expands this word twice.
		w := p.operand()
		p.numbersOnly(w.from, "after >& or <&")
		p.evaluates = p.evaluates || strings.ContainsRune(w.text, dynamic)
	default:
		if !p.accept(">|") && !p.accept(">>") && !p.accept("<>") {
			p.next()
		}
		p.operand()
	}
}

func (p *parser) operand() word {
	for p.accept(" ") || p.accept("\t") || p.accept("\\\n") {
		continue
	}
	return p.word()
}
