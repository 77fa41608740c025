// Package prompt turns a prompt file into the text that an agent reads:
// placeholders are filled once, shell expressions before each iteration.
// Arguments and the output of commands are data, and are never scanned.
package prompt

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Limit is the largest prompt, in bytes, before and after expansion.
const Limit = 32 << 20

const maxExpressions = 1024

var errTooLarge = fmt.Errorf("the prompt is larger than the limit of %d MiB; let the agent read large material from a file", Limit>>20)

// A Template is a prompt that lacks only the output of its shell expressions.
// It is safe for concurrent use.
type Template struct {
	texts       []string // one before each expression, and one after the last
	expressions []Expression
	unused      []string
}

// An Expression is one !`command`, ready to run in the sandbox.
type Expression struct {
	Source string   // the command as the user wrote it, for messages
	Argv   []string // holds no argument's value
	Env    []string // NAME=value, to be added to the command's environment
}

// Literal returns a template that expands to exactly text.
func Literal(text string) *Template {
	return &Template{texts: []string{text}}
}

// Compile parses the text of a prompt file and fills in its placeholders.
func Compile(text string, args, builtins map[string]string) (*Template, error) {
	if len(text) > Limit {
		return nil, errTooLarge
	}
	values, err := newValues(args, builtins)
	if err != nil {
		return nil, err
	}
	var (
		template Template
		literal  strings.Builder
		size     int
	)
	for token := range scan(text) {
		switch token.kind {
		case placeholderToken:
			token.text = values.use(token.text)
			fallthrough
		case textToken:
			if size += len(token.text); size > Limit {
				return nil, errTooLarge
			}
			literal.WriteString(token.text)
		case expressionToken:
			err = template.add(literal.String(), token.text, values)
			literal.Reset()
		case unclosedToken:
			err = fmt.Errorf("the shell expression has no closing backtick; add one, or write %s for plain text", "\\!`")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:token.offset], "\n"), err)
		}
	}
	if err := values.missingError(); err != nil {
		return nil, err
	}
	template.texts = append(template.texts, literal.String())
	template.unused = slices.DeleteFunc(slices.Sorted(maps.Keys(args)), func(name string) bool { return values.used[name] })
	return &template, nil
}

func (t *Template) add(before, source string, values *values) error {
	if len(t.expressions) == maxExpressions {
		return fmt.Errorf("a prompt may hold at most %d shell expressions; join some into one", maxExpressions)
	}
	expression, err := newExpression(source, values)
	if err != nil {
		return err
	}
	t.texts = append(t.texts, before)
	t.expressions = append(t.expressions, expression)
	return nil
}

// Unused returns the sorted names of the arguments that no placeholder uses.
func (t *Template) Unused() []string {
	return slices.Clone(t.unused)
}

// Contains reports whether s is in the text outside the shell expressions,
// with the arguments filled in.
func (t *Template) Contains(s string) bool {
	return slices.ContainsFunc(t.texts, func(text string) bool { return strings.Contains(text, s) })
}
