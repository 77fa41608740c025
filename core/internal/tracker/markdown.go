package tracker

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/sandcastle-go/sandcastle/internal/frontmatter"
	"github.com/sandcastle-go/sandcastle/internal/lazy"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

var heading = lazy.Regexp(`\A#{1,6}[\pZ\t]+(.+?)(?:[ \t]+#+)?[ \t]*(?:\n|\z)`)

// parseTask reads a task file's text. Its title is the front matter's, or else the
// heading that it starts with, or else its first line.
func parseTask(text string) (it item, err error) {
	fields, text, err := frontmatter.Cut(text, "depends_on: [a, b]")
	if err == nil {
		it, err = itemOf(fields)
	}
	if err != nil {
		return item{}, err
	}
	it.Body = strings.TrimSpace(text)
	if found := heading().FindStringSubmatch(it.Body); found != nil && it.Title == "" {
		it.Title, it.Body = found[1], strings.TrimSpace(it.Body[len(found[0]):])
	}
	if strings.HasPrefix(strings.TrimLeft(it.Body, "-\n"), "depends_on:") {
		return item{}, errors.New("depends_on belongs at the top of the file, between two lines of ---")
	}
	if it.Title = cmp.Or(it.Title, printable.Line(it.Body, 72)); it.Title == "" {
		return item{}, errors.New("it is empty: write what is to be done")
	}
	return it, nil
}

func itemOf(fields []frontmatter.Field) (it item, err error) {
	for _, field := range fields {
		key, value := field.Key, field.Value
		switch name := strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(key.Value)); {
		case name == "title":
			it.Title = strings.TrimSpace(scalar(value))
		case name == "dependson":
			ids, ok := dependencies(value)
			if !ok {
				return item{}, fmt.Errorf("line %d: depends_on must be a list of ids, such as [a, b]", value.Line)
			}
			it.DependsOn = append(it.DependsOn, ids...)
		case meansDependsOn(name):
			return item{}, fmt.Errorf(`line %d: unknown key %q: did you mean "depends_on"?`, key.Line, key.Value)
		}
	}
	return it, nil
}

// meansDependsOn picks out, from the keys that other tools may have left, those that
// it would be a mistake to ignore.
func meansDependsOn(name string) bool {
	return slices.Contains([]string{"deps", "dependency", "dependencies", "blockedby", "needs", "requires"}, name) ||
		len(name) < 20 && levenshtein.ComputeDistance(name, "dependson") <= 2
}

func scalar(node *yaml.Node) string {
	if node.Kind != yaml.ScalarNode || node.Tag == "!!null" {
		return ""
	}
	return node.Value
}

func dependencies(node *yaml.Node) (ids []string, ok bool) {
	var names []string
	switch node.Kind {
	case yaml.ScalarNode:
		names = strings.Split(scalar(node), ",")
	case yaml.SequenceNode:
		for _, child := range node.Content {
			if child.Kind != yaml.ScalarNode {
				return nil, false
			}
			names = append(names, scalar(child))
		}
	default:
		return nil, false
	}
	for _, name := range names {
		if id, _ := withoutExtension(strings.TrimSpace(name)); id != "" {
			ids = append(ids, id)
		}
	}
	return ids, true
}
