package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// block is a fenced example in the manual.
type block struct {
	page, language, text string
	line                 int
}

var fenced = regexp.MustCompile("(?ms)^ *```(\\S*)\n(.*?)^ *```")

// blocksOfManual leaves out docs/reference, whose blocks are the generated help.
func blocksOfManual(t testing.TB) (blocks []block) {
	t.Helper()
	source := os.DirFS(testenv.Root())
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md", "examples/*/README.md"} {
		pages, err := fs.Glob(source, pattern)
		must(t, err)
		for _, page := range slices.DeleteFunc(pages, func(page string) bool { return strings.HasPrefix(page, "docs/reference/") }) {
			content, err := fs.ReadFile(source, page)
			must(t, err)
			text := string(content)
			for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
				blocks = append(blocks, block{page, text[at[2]:at[3]], text[at[4]:at[5]], strings.Count(text[:at[4]], "\n") + 1})
			}
		}
	}
	return blocks
}

func blocksIn(t testing.TB, languages ...string) []block {
	t.Helper()
	blocks := slices.DeleteFunc(blocksOfManual(t), func(b block) bool { return !slices.Contains(languages, b.language) })
	if len(blocks) == 0 {
		t.Fatalf("the manual has no example in %s", languages)
	}
	return blocks
}

// example is one shell command of a page.
type example struct {
	page, command string
	// output is what a console block shows below it.
	output string
}

func shellExamples(t testing.TB) (examples []example) {
	t.Helper()
	for _, b := range blocksIn(t, "sh", "console") {
		if b.language == "console" {
			for _, exchange := range strings.Split("\n"+b.text, "\n$ ")[1:] {
				command, output, _ := strings.Cut(exchange, "\n")
				examples = append(examples, example{b.page, command, strings.TrimSpace(output)})
			}
			continue
		}
		script, err := syntax.NewParser().Parse(strings.NewReader(b.text), b.page)
		must(t, err)
		for _, statement := range script.Stmts {
			examples = append(examples, example{page: b.page, command: b.text[statement.Pos().Offset():statement.End().Offset()]})
		}
	}
	return examples
}

func TestDocsHaveNoExampleInAnUntriedLanguage(t *testing.T) {
	t.Parallel()
	fate := map[string]string{
		"sh":       "is typed by TestDocsShellExamples",
		"console":  "is typed by TestDocsShellExamples",
		"go":       "is compiled by TestDocsGoExamples",
		"python":   "is Starlark, and run by TestDocsStarlarkExamples",
		"js":       "is run by TestDocsJavaScriptExamples",
		"json":     "is parsed here",
		"toml":     "is loaded by the tests of cmd/sandcastle/internal/reference",
		"yaml":     "is for Kubernetes, not Sandcastle, to read",
		"markdown": "is a prompt or a task, which its page's reading uses",
		"":         "is a diagram, or output",
	}
	for _, b := range blocksOfManual(t) {
		if fate[b.language] == "" {
			t.Errorf("%s:%d: no test tries examples in %q", b.page, b.line, b.language)
		}
		if b.language == "" && regexp.MustCompile(`(?m)^(\$ )?sandcastle `).MatchString(b.text) {
			t.Errorf("%s:%d: mark a block of commands as sh or console, so that it is run", b.page, b.line)
		}
		for values := json.NewDecoder(strings.NewReader(b.text)); b.language == "json" && values.More(); {
			if err := values.Decode(new(json.RawMessage)); err != nil {
				t.Fatalf("%s:%d: %v", b.page, b.line, err)
			}
		}
	}
}
