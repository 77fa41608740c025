package packs

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/sandcastle-go/sandcastle/internal/frontmatter"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

const (
	maxNameBytes   = 64
	maxDescription = 1000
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
	fields, text, err := frontmatter.Cut(text, "description: text")
	if err == nil {
		pack, err = packOf(fields)
	}
	if err != nil {
		return Pack{}, err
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

func packOf(fields []frontmatter.Field) (pack Pack, err error) {
	texts := map[string]*string{"name": &pack.Name, "description": &pack.Description}
	for _, field := range fields {
		key, value := strings.ToLower(field.Key.Value), field.Value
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
			return Pack{}, fmt.Errorf(`line %d: unknown key %.80q: list the tools to allow under "tools"`, field.Key.Line, field.Key.Value)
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
