package scaffold

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/shellword"
)

// Project is how a checkout is set up and checked. Its commands start from the root.
type Project struct {
	Toolchains []Toolchain
	SetUp      []string
	Check      string
	Env        map[string]string

	notes []string
}

// Toolchain is one language's part of a project. Its commands start from its own folder.
type Toolchain struct {
	// Name is the program that its commands start with.
	Name string
	// Image has the language. Packages has Debian's for each program, for an image
	// that lacks it, and Install adds the rest.
	Image    string
	Packages map[string]string
	Install  string

	manifest     string
	setUp, check []string
	env          map[string]string
	problem      error
}

// maxParts bounds the projects that are taken from subfolders. More are likelier to be samples.
const maxParts = 4

// detect looks in dir or, if nothing is there, in the folders directly below it.
func detect(ctx context.Context, root, dir string) Project {
	p := Project{Env: map[string]string{}}
	if p.add(root, place{ctx: ctx, dir: dir}) {
		return p
	}
	entries, _ := os.ReadDir(dir) // What cannot be listed has no project.
	parts := 0
	for _, entry := range entries {
		if at := (place{ctx: ctx, dir: filepath.Join(dir, entry.Name())}); entry.IsDir() && isPart(at) && p.add(root, at) {
			if parts++; parts > maxParts {
				return Project{}
			}
		}
	}
	return p
}

func isPart(at place) bool {
	name := filepath.Base(at.dir)
	return !strings.HasPrefix(name, ".") && !at.has(".git") && !slices.Contains([]string{"node_modules", "vendor", "third_party", "testdata", "examples", "docs"}, name)
}

func (p *Project) add(root string, at place) (found bool) {
	rel, _ := filepath.Rel(root, at.dir) // Both are absolute.
	from := func(command string) string {
		if rel == "." {
			return command
		}
		return "(cd " + shellword.Quote("./"+rel) + " && " + command + ")"
	}
	for _, find := range []func(place) *Toolchain{findGo, findRust, findPython, findNode} {
		at.tooLarge = map[string]bool{}
		t := find(at)
		if t == nil || rel != "." && at.ignores(t.manifest) {
			continue
		}
		found, p.Toolchains = true, append(p.Toolchains, *t)
		maps.Copy(p.Env, t.env)
		for _, command := range t.setUp {
			p.SetUp = append(p.SetUp, from(command))
		}
		if len(t.check) > 0 {
			p.Check = strings.TrimPrefix(p.Check+" && "+from(strings.Join(t.check, " && ")), " && ")
		}
		for _, name := range slices.Sorted(maps.Keys(at.tooLarge)) {
			p.notes = append(p.notes, fmt.Sprintf("%s is above the limit of %d MiB and was not read: check that the commands in config.toml fit", filepath.Join(rel, name), maxManifest>>20))
		}
		if manifest := filepath.Join(rel, t.manifest); t.problem != nil && !at.tooLarge[t.manifest] {
			p.notes = append(p.notes, fmt.Sprintf("%s cannot be read, so the commands in config.toml may not fit: %v", manifest, t.problem))
		} else if !at.committed(t.manifest) {
			p.notes = append(p.notes, fmt.Sprintf("%s is not committed, and agents get only what is: commit it", manifest))
		}
	}
	return found
}

func findGo(at place) *Toolchain {
	t := &Toolchain{Name: "go", Image: "golang:1", Packages: map[string]string{"go": "golang-go"}, manifest: at.first("go.work", "go.mod"), check: []string{"go test ./..."}}
	switch {
	case t.manifest == "":
		return nil
	case t.manifest == "go.work" && (at.committed("go.work") || !at.has("go.mod")):
		t.check = []string{`go test $(go list -m -f "{{.Path}}/...")`}
	default:
		t.manifest = "go.mod"
	}
	if !at.has("vendor") {
		t.setUp = []string{"go mod download"}
	}
	return t
}

func findRust(at place) *Toolchain {
	if !at.has("Cargo.toml") {
		return nil
	}
	t := &Toolchain{Name: "cargo", Image: "rust:1", Packages: map[string]string{"cargo": "cargo"}, manifest: "Cargo.toml", check: []string{"cargo test --workspace"}}
	if at.committed("Cargo.lock") {
		t.setUp = []string{"cargo fetch --locked"}
	}
	if !at.ignores("target/") {
		t.env = map[string]string{"CARGO_TARGET_DIR": "/tmp/target"}
	}
	return t
}

// pinned returns the version that a file such as .nvmrc starts with, as far as pattern goes.
func pinned(at place, pattern string, names ...string) string {
	if found := regexp.MustCompile(`^\s*v?(` + pattern + `)`).FindSubmatch(at.read(at.first(names...))); found != nil {
		return string(found[1])
	}
	return ""
}
