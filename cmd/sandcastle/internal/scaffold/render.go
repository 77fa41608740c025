package scaffold

import (
	"embed"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"text/template"
	"unicode"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/version"
)

// The Go templates are packages of this module, so that they are built, vetted and linted with it.
//
//go:embed templates
var templates embed.FS

const goTemplates = "github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/scaffold/templates/go"

// file is one in the folder, and the template that it is made from.
type file struct{ name, source, content string }

func (p *Plan) files() (all []file) {
	add := func(needed bool, name, source string) {
		if needed {
			all = append(all, file{name: name, source: source})
		}
	}
	inGo, tasks := p.Language == "go", p.HasTasks()
	add(true, "config.toml", "config.toml")
	add(!inGo && !tasks, "main.star", "starlark/blank.star")
	add(!inGo && tasks, "main.star", "starlark/backlog.star")
	add(inGo, "main.go", "go/"+p.Template+"/main.go")
	add(inGo && tasks, "backlog/backlog.go", "go/backlog/backlog.go")
	add(inGo && tasks, "backlog/task.go", "go/backlog/task.go")
	add(inGo && p.Plans(), "backlog/plan.go", "go/backlog/plan.go")
	add(inGo && p.Reviews(), "backlog/review.go", "go/backlog/review.go")
	add(inGo, "go.mod", "go/go.mod.txt")
	add(inGo && p.inGoWorkspace(), "go.work", "go/go.work.txt")
	add(!tasks, "prompt.md", "prompts/prompt.md")
	add(p.Plans(), "plan.md", "prompts/plan.md")
	add(tasks, "implement.md", "prompts/implement.md")
	add(p.Reviews(), "review.md", "prompts/review.md")
	add(p.Tracker == "files", "tasks/README.md", "tracker/README.md")
	add(p.Tracker == "command" && !p.HasConfig, "list-tasks.sh", "tracker/list-tasks.sh")
	add(p.Tracker == "command" && !p.HasConfig, "close-task.sh", "tracker/close-task.sh")
	add(p.hasImage(), p.dockerfile(), "Dockerfile")
	add(p.needsNetworkPolicy(), "networkpolicy.yaml", "networkpolicy.yaml")
	add(true, ".env.example", "env.example")
	add(true, ".gitignore", "gitignore")
	return all
}

// Plans reports whether the template has a planner.
func (p *Plan) Plans() bool { return strings.Contains(p.Template, "planner") }

// Reviews reports whether the template has a reviewer.
func (p *Plan) Reviews() bool { return strings.Contains(p.Template, "review") }

// Release is the version that a Go pipeline requires. Other builds leave that to `go mod tidy`.
func (p *Plan) Release() string {
	if v := version.Installable(); strings.HasPrefix(v, "v") {
		return v
	}
	return ""
}

func (p *Plan) dockerfile() string {
	if p.Uses.Sandbox.Name == "podman" && !files.Exists(p.path("Dockerfile")) || p.Uses.Sandbox.Name != "docker" && files.Exists(p.path("Containerfile")) {
		return "Containerfile"
	}
	return "Dockerfile"
}

// inGoWorkspace reports whether there is a go.work above, which would refuse a module that it does not list.
func (p *Plan) inGoWorkspace() bool {
	for dir := p.Uses.Dir; !files.Exists(filepath.Join(dir, "go.work")); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return false
		}
	}
	return true
}

func (p *Plan) render() ([]file, error) {
	all := p.files()
	for i, f := range all {
		source, readErr := templates.ReadFile("templates/" + f.source)
		// Prompts have {{ }} of their own, and TOML has [[ ]].
		parsed, err := template.New(f.source).Delims("<%", "%>").
			Funcs(template.FuncMap{"toml": tomlString, "literal": strings.NewReplacer("{{", `\{{`, "!`", "\\!`").Replace}).
			Parse(strings.ReplaceAll(string(source), goTemplates, "pipeline"))
		if err = errors.Join(readErr, err); err != nil {
			return nil, err
		}
		var content strings.Builder
		if err := parsed.Execute(&content, p); err != nil {
			return nil, err
		}
		all[i].content = content.String()
	}
	return all, nil
}

// tomlString quotes text in the way that is easiest to read.
func tomlString(text string) (string, error) {
	if strings.ContainsAny(text, `"\`) && !strings.ContainsFunc(text, func(r rune) bool { return r == '\'' || unicode.IsControl(r) }) {
		return "'" + text + "'", nil
	}
	// A JSON string is a TOML one, but for DEL.
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(text)
	return strings.ReplaceAll(strings.TrimSpace(quoted.String()), "\x7f", `\u007f`), err
}
