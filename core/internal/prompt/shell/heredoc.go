package shell

import (
	"fmt"
	"strings"
)

type hereDoc struct {
	delimiter word
	stripTabs bool
}

func (p *parser) announceHereDoc() {
	doc := hereDoc{stripTabs: p.accept("-")}
	doc.delimiter = p.operand()
	p.refuse(doc.delimiter.from, "in the delimiter of a here-document")
	if strings.ContainsRune(doc.delimiter.text, dynamic) {
		p.distrust("an expression with $ in the delimiter of a here-document")
	}
	p.hereDocs = append(p.hereDocs, doc)
}

// hereDocBodies reads the here-documents that the previous line announced.
func (p *parser) hereDocBodies() {
	docs := p.hereDocs
	p.hereDocs = nil
	for _, doc := range docs {
		body, rest := doc.cut(p.rest)
		if doc.delimiter.quoted && strings.ContainsRune(body, hole) {
			p.fail(fmt.Errorf("{{%s}} is in a here-document that expands nothing; remove the quotes from its delimiter",
				p.args[len(p.refs)].Name))
		}
		for p.rest = body; p.rest != "" && !doc.delimiter.quoted; {
			if c := p.next(); c == '\\' {
				p.escaped()
			} else {
				p.expand(c, unsplit)
			}
		}
		if p.rest = rest; p.err != nil {
			p.rest = ""
		}
	}
}

func (d hereDoc) cut(text string) (body, rest string) {
	size, continued := 0, false
	for line := range strings.Lines(text) {
		content := strings.TrimSuffix(line, "\n")
		if d.stripTabs {
			content = strings.TrimLeft(content, "\t")
		}
		if content == d.delimiter.text && !continued {
			return text[:size], text[size+len(line):]
		}
		continued = !d.delimiter.quoted && strings.HasSuffix(content, `\`)
		size += len(line)
	}
	return text, ""
}
