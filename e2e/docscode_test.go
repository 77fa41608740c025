package e2e

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/version"
)

// snippetImports are the packages that a Go example may use without importing them.
var snippetImports = []string{
	"cmp", "context", "encoding/json", "errors", "fmt", "log", "os", "testing", "time",
	version.Module + "/core", version.Module + "/core/event", version.Module + "/plugins/agents", version.Module + "/plugins/agents/builtin",
	version.Module + "/plugins/docker", version.Module + "/plugins/native", version.Module + "/plugins/sdk", version.Module + "/plugins/agents/builtin/tools",
}

// givens declares what each page's Go examples take for granted, beside ctx.
var givens = map[string]string{
	"docs/agents.md":      "var iteration *sdk.Iteration",
	"docs/builtin.md":     "var box sdk.Executor; var orders func(context.Context, struct{ Month string }) (string, error); type report struct{}",
	"docs/conformance.md": "var token string",
	"docs/library.md":     "type Plan struct{}",
	"docs/records.md":     "var id string; var seen int64",
	"docs/sandboxes.md":   "var stored, tenant string",
	"docs/tools.md":       "var box sdk.Executor; var stored string; var offer func(name, description string, schema json.RawMessage)",
}

// standIns make Go of what an example leaves to its reader.
var standIns = strings.NewReplacer("{ … }", "{ panic(0) }", "{…}", "{}", "mine.Options", "docker.Options")

// asFile makes a whole file of an example, which may be declarations or the body of a function.
func (b block) asFile() string {
	source := fmt.Sprintf("//line %s:%d\n%s", b.page, b.line, standIns.Replace(b.text))
	if strings.HasPrefix(b.text, "package ") {
		return source
	}
	if !regexp.MustCompile(`(?m)^(import|func) `).MatchString(b.text) {
		source = "func _() error {\n" + source + "return nil\n}\n"
	}
	return fmt.Sprintf("package example\nimport (\"%s\")\n%svar ctx context.Context\n%s\n", strings.Join(snippetImports, `"; "`), source, givens[b.page])
}

func TestDocsGoExamples(t *testing.T) {
	t.Parallel()
	positions, imports := token.NewFileSet(), map[string]bool{}
	parsed := map[block]*ast.File{}
	for _, b := range blocksIn(t, "go") {
		file, err := parser.ParseFile(positions, "", b.asFile(), 0)
		must(t, err)
		parsed[b] = file
		for _, spec := range file.Imports {
			imports[strings.Trim(spec.Path.Value, `"`)] = true
		}
	}
	compiled := importer.ForCompiler(positions, "gc", compiledPackages(t, slices.Collect(maps.Keys(imports))))
	for b, file := range parsed {
		checker := types.Config{Importer: compiled, Error: func(err error) {
			// A fragment shows what a call returns without going on to use it.
			if strings.HasPrefix(b.text, "package ") || !strings.Contains(err.Error(), "and not used") {
				t.Error(err)
			}
		}}
		_, _ = checker.Check("example", positions, []*ast.File{file}, nil) // Error has had them all.
	}
}

// compiledPackages builds packages, and opens what the compiler made of each.
func compiledPackages(t *testing.T, paths []string) importer.Lookup {
	t.Helper()
	list := goCommand(append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...)
	var stderr strings.Builder
	list.Stderr = &stderr
	out, err := list.Output()
	if err != nil {
		t.Fatalf("building what the examples import: %v\n%s", err, &stderr)
	}
	archives := map[string]string{}
	for line := range strings.SplitSeq(string(out), "\n") {
		path, archive, _ := strings.Cut(line, " ")
		archives[path] = archive
	}
	return func(path string) (io.ReadCloser, error) { return os.Open(archives[path]) }
}

func TestDocsStarlarkExamples(t *testing.T) {
	t.Parallel()
	for _, b := range blocksIn(t, "python") {
		t.Run(fmt.Sprintf("%s:%d", b.page, b.line), func(t *testing.T) {
			r := newReader(t, b.page, nil).withBacklog()
			r.write(".sandcastle/main.star", b.text)
			r.does("sandcastle validate").does("sandcastle pipeline --trust").expectCommitsOn("main", 1)
		})
	}
}

func TestDocsJavaScriptExamples(t *testing.T) {
	t.Parallel()
	for _, b := range blocksIn(t, "js") {
		t.Run(fmt.Sprintf("%s:%d", b.page, b.line), func(t *testing.T) {
			r := newReader(t, b.page, nil).needs("node")
			r.write("example.mjs", "const token = process.env.SANDCASTLE_TOKEN;\n"+b.text)
			r.does("export SANDCASTLE_TOKEN=a-token-for-the-test").does("sandcastle serve &").sees("7373")
			r.types("node --experimental-websocket example.mjs").sees(`hello\n`)
		})
	}
}
