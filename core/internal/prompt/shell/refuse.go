package shell

import (
	"fmt"
	"strings"
)

const passAsData = `give it to a program or a script as a word of its own, as in sh script.sh {{%s}}`

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.rest = ""
}

// refuse fails if an argument has been passed since the from'th.
func (p *parser) refuse(from int, where string) {
	if from < len(p.refs) {
		name := p.args[from].Name
		p.fail(fmt.Errorf("{{%s}} cannot be kept as plain data %s; "+passAsData, name, where, name))
	}
}

// numbersOnly is like refuse, but lets whole numbers through.
func (p *parser) numbersOnly(from int, where string) {
	for _, arg := range p.args[from:len(p.refs)] {
		if !isNumber(arg.Value) {
			p.fail(fmt.Errorf("{{%s}} is not a whole number, and other text could start a command %s; "+passAsData, arg.Name, where, arg.Name))
			return
		}
	}
}

// distrust notes a construct that makes the whole script unsafe for text.
func (p *parser) distrust(what string) {
	if p.hazard == "" {
		p.hazard = what
	}
}

// isNumber rejects leading zeros, which would make arithmetic read octal.
func isNumber(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	return len(digits) <= 18 && isDigits(digits) && (digits[0] != '0' || digits == "0")
}

func isDigits(text string) bool {
	return text != "" && strings.Trim(text, "0123456789") == ""
}
