package packs

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/sandcastle-go/sandcastle/internal/printable"
)

const (
	maxNameBytes   = 64
	maxDescription = 1000
)

var (
	opening = regexp.MustCompile(`\A\s*(---|\+\+\+)[ \t]*\n`)
	closing = regexp.MustCompile(`(?m)^(---|\.\.\.)[ \t]*$`)
)

// Pack is one file: instructions, under optional front matter in YAML.
type Pack struct {
	// Description is one line. By default it is the body's first.
	Name, Description, Body string
	// Tools is nil unless the file lists some, or none.
	Tools []string
	// Path is the file's: on the host for the user's, and in the workspace for the project's.
	Path string
	// Folder is where a project's pack is in the workspace.
	Folder string
}

func parse(name, text string) (pack Pack, err error) {
	if open := opening.FindStringSubmatch(text); open != nil {
		start := len(open[0])
		end := closing.FindStringIndex(text[start:])
		switch {
		case open[1] != "---":
			return Pack{}, errors.New("the front matter is TOML: write it as YAML, between two lines of ---")
		case end == nil:
			return Pack{}, errors.New("the front matter has no closing line of ---")
		}
		// With the lines above it, so that errors count from the top of the file.
		if pack, err = parseFrontMatter(strings.Repeat("\n", strings.Count(open[0], "\n")) + text[start:start+end[0]]); err != nil {
			return Pack{}, err
		}
		text = text[start+end[1]:]
	}
	pack.Name, pack.Body = cmp.Or(pack.Name, name), strings.TrimSpace(text)
	first, _, _ := strings.Cut(pack.Body, "\n")
	description := cmp.Or(pack.Description, strings.TrimLeft(first, "# "))
	pack.Description = printable.Line(strings.Join(strings.Fields(description), " "), maxDescription)
	switch {
	case pack.Body == "":
		return Pack{}, errors.New("it has no instructions: write them below the front matter")
	case len(pack.Name) > maxNameBytes || strings.ContainsFunc(pack.Name, unicode.IsControl):
		return Pack{}, fmt.Errorf("a name is one line of at most %d bytes", maxNameBytes)
	}
	return pack, nil
}

func parseFrontMatter(text string) (pack Pack, err error) {
	// Nodes keep the name 007 from becoming the number 7.
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return Pack{}, fmt.Errorf("the front matter is not YAML (%s): put quotes around a value that has a colon, and indent with spaces", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(document.Content) == 0 {
		return Pack{}, nil
	}
	if document.Content[0].Kind != yaml.MappingNode {
		return Pack{}, errors.New("the front matter must be lines such as `description: text`, with a space after the colon")
	}
	texts := map[string]*string{"name": &pack.Name, "description": &pack.Description}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		key, value := strings.ToLower(pair[0].Value), pair[1]
		switch {
		case texts[key] != nil && value.Kind != yaml.ScalarNode:
			return Pack{}, fmt.Errorf("line %d: %s must be text: put quotes around it", value.Line, key)
		case texts[key] != nil && value.Tag != "!!null":
			*texts[key] = strings.TrimSpace(value.Value)
		case key == "tools":
			if pack.Tools, err = toolNames(value); err != nil {
				return Pack{}, err
			}
		case strings.Contains(key, "tool"):
			// Other programs' keys are passed over, but this one was meant to hold tools back.
			return Pack{}, fmt.Errorf(`line %d: unknown key %.80q: list the tools to allow under "tools"`, pair[0].Line, pair[0].Value)
		}
	}
	return pack, nil
}

func toolNames(node *yaml.Node) ([]string, error) {
	names, items := []string{}, node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	for _, item := range items {
		if item.Kind != yaml.ScalarNode || item.Tag == "!!null" {
			return nil, fmt.Errorf("line %d: tools must be a list of names, such as [read_file, grep]", item.Line)
		}
		names = append(names, strings.Fields(strings.ReplaceAll(item.Value, ",", " "))...)
	}
	return names, nil
}

// Menu lists packs for a prompt.
func Menu(packs []Pack) string {
	var menu strings.Builder
	for _, pack := range packs {
		fmt.Fprintf(&menu, "\n- %s: %s", pack.Name, pack.Description)
	}
	return menu.String()
}
