package tracker

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/sandcastle-go/sandcastle/internal/textfile"
)

func FuzzTaskFile(f *testing.F) {
	for _, seed := range []string{
		"# Title ##\n\nBody", "---\ntitle: 007\ndepends_on: [a.md, 'b']\n---\n# Heading\n", "\n---\nDepends-On: a, b\n...\nx",
		"---\nx: &a [*a]\nneeds: y\n---\n", "+++\n", "depends_on: a",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		text, err := textfile.Decode(file)
		if err != nil {
			return
		}
		it, err := parseTask(text)
		if err != nil {
			return
		}
		if it.Title == "" || slices.Contains(it.DependsOn, "") || !strings.HasSuffix(strings.TrimSpace(text), it.Body) {
			t.Fatalf("got %+v", it)
		}
		// Under a title of its own, the body is read as it is.
		front := yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: it.Title}
		title, _ := yaml.Marshal(&front)
		again, err := parseTask("---\ntitle: " + string(title) + "---\n" + it.Body)
		if err != nil || again.Body != it.Body || again.DependsOn != nil {
			t.Errorf("%+v was read back as %+v, %v", it, again, err)
		}
	})
}

func FuzzTaskList(f *testing.F) {
	for _, seed := range []string{`[{"id":1.0},{"id":"b"}]`, "{\"id\":1}\n{\"id\":2}", `[] [{"id":1}] `, `[{"id":1},`, `[1]`, `[{}}`} {
		f.Add([]byte(seed))
	}
	type task struct{ ID jsonID }
	f.Fuzz(func(t *testing.T, output []byte) {
		got, err := decodeList[task](output)
		text, textErr := textfile.Decode(output)
		var want []task
		if textErr == nil && json.Unmarshal([]byte(text), &want) == nil && len(want) > 0 && (err != nil || !reflect.DeepEqual(got, want)) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
		if err != nil || textErr != nil {
			return
		}
		if twice, err := decodeList[task]([]byte(text + "\n" + text)); err != nil || !slices.Equal(twice, slices.Concat(got, got)) {
			t.Errorf("one page has %q, and two have %q: %v", got, twice, err)
		}
	})
}
