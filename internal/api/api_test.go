package api

import (
	"flag"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/internal/version"
)

var update = flag.Bool("update", false, "add what is new to api.txt")

const (
	command = "go test ./internal/api -update"
	heading = "# All that the public packages export. `" + command + "` adds to it, and never takes away.\n"
)

func TestThePublicPackagesKeepTheirPromises(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("api.txt")
	must(t, err)
	promised, present := parse(string(text)), publicPackages(t)
	if broken := promised.without(present); len(broken) > 0 {
		t.Fatalf("These are promised in api.txt, and have been removed or changed. Put them back, and add beside them:\n%s", strings.Join(broken, "\n"))
	}
	if *update {
		must(t, os.WriteFile("api.txt", []byte(heading+present.String()), 0o644))
	} else if added := present.without(promised); len(added) > 0 {
		t.Errorf("These are exported, and not in api.txt. Hide them, or promise them with `%s`:\n%s", command, strings.Join(added, "\n"))
	}
}

func TestWhatCountsAsABreak(t *testing.T) {
	t.Parallel()
	const (
		same = iota
		grown
		broken
	)
	for _, c := range []struct {
		before, after string
		want          int
	}{
		{"func F(a int) {}", "func F(b int) {}; func g() {}", same},
		{"type S struct{ A, B int }", "type S struct{ B, A, c int }", same},
		{"type S = s; type s struct{ A int }", "type S = moved; type moved struct{ A int }", same},
		{"type S struct{ A int }", "type S struct{ s }; type s struct{ A int }", same},
		{"func F() {}", "func F() {}; func G() {}", grown},
		{"type S struct{ A int }", "type S struct{ A, B int }; func (S) M() {}", grown},
		{"type I interface{ A(); sealed() }", "type I interface{ A(); B(); sealed() }", grown},
		{"func F() {}", "", broken},
		{"func F([]int) {}", "func F(...int) {}", broken},
		{"func F[T any]() {}", "func F[T comparable]() {}", broken},
		{"const C = 1", "const C = 2", broken},
		{"var V int", "var V int64", broken},
		{"type S struct{ A int `json:\"a\"` }", "type S struct{ A int `json:\"b\"` }", broken},
		{"type S int; func (S) M() {}", "type S int; func (*S) M() {}", broken},
		{"type I interface{ A() }", "type I interface{ A(); B() }", broken},
		{"type I interface{ A() }", "type I interface{ A(); sealed() }", broken},
		{"type I interface{ error }", "type I interface{ error; j }; type j interface{ B() }", broken},
		{"type S = s; type s struct{ A int }", "type S = s; type s struct{}", broken},
		{"func F() *s { return nil }; type s struct{ A int }", "func F() *s { return nil }; type s struct{}", broken},
		{"type S struct{ s }; type s struct{ A int }", "type S struct{ s }; type s struct{}", broken},
	} {
		before, after, got := parse(listSource(t, c.before).String()), listSource(t, c.after), same
		if len(before.without(after)) > 0 {
			got = broken
		} else if len(after.without(before)) > 0 {
			got = grown
		}
		if words := []string{"the same", "grown", "broken"}; got != c.want {
			t.Errorf("from %q to %q is %s, want %s", c.before, c.after, words[got], words[c.want])
		}
	}
}

func listSource(t *testing.T, source string) listing {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "p.go", "package p; "+source, 0)
	must(t, err)
	pkg, err := new(types.Config).Check(version.Module+"/p", positions, []*ast.File{file}, nil)
	must(t, err)
	return listing{"p": list(pkg)}
}

// publicPackages reads what the compiler has written of each, which is in its cache by now.
func publicPackages(t *testing.T) listing {
	paths := goList(t, "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./...")
	paths = slices.DeleteFunc(paths, func(path string) bool { return !isPublic(path) })
	compiled := goList(t, append([]string{"-export", "-f", "{{.Export}}"}, paths...)...)
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[slices.Index(paths, path)])
	})
	all := listing{}
	for _, path := range paths {
		pkg, err := packages.Import(path)
		must(t, err)
		if lines := list(pkg); len(lines) > 0 {
			all[strings.TrimPrefix(path, version.Module+"/")] = lines
		}
	}
	return all
}

func goList(t *testing.T, args ...string) []string {
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = testenv.Root(), t.Output()
	out, err := cmd.Output()
	must(t, err)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
