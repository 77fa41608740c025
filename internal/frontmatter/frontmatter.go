// Package frontmatter reads the YAML at the top of a Markdown file.
package frontmatter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sandcastle-go/sandcastle/internal/lazy"
)

var (
	opening = lazy.Regexp(`\A\s*(---|\+\+\+)[ \t]*\n`)
	closing = lazy.Regexp(`(?m)^(---|\.\.\.)[ \t]*$`)
)

// Field is one entry. Nodes keep 007 from becoming the number 7, and their lines count
// from the top of the file.
type Field struct{ Key, Value *yaml.Node }

// Cut returns the fields of a text's front matter, if it has any, and the rest. The
// example is a line that it might have, for an error.
func Cut(text, example string) (fields []Field, rest string, err error) {
	open := opening().FindStringSubmatch(text)
	if open == nil {
		return nil, text, nil
	}
	text = text[len(open[0]):]
	end := closing().FindStringIndex(text)
	switch {
	case open[1] != "---":
		return nil, "", errors.New("the front matter is TOML: write it as YAML, between two lines of ---")
	case end == nil:
		return nil, "", errors.New("the front matter has no closing line of ---")
	}
	linesAbove := strings.Repeat("\n", strings.Count(open[0], "\n"))
	fields, err = parse(linesAbove+text[:end[0]], example)
	return fields, text[end[1]:], err
}

func parse(text, example string) (fields []Field, err error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, fmt.Errorf("the front matter is not YAML (%s): put quotes around a value that has a colon, and indent with spaces", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	if document.Content[0].Kind != yaml.MappingNode {
		return nil, fmt.Errorf("the front matter must be lines such as `%s`, with a space after the colon", example)
	}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		fields = append(fields, Field{pair[0], pair[1]})
	}
	return fields, nil
}
