package scaffold

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/shellword"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Shown is the path of a file in the folder, from the one that the user is in.
func (p *Plan) Shown(name string) string {
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	if _, inCheckout := files.Within(p.Uses.Root, here); inCheckout {
		if rel, err := filepath.Rel(here, p.path(name)); err == nil {
			return rel
		}
	}
	return p.path(name)
}

// Warnings say what stands in a run's way, or is not as the user would expect.
func (p *Plan) Warnings(ctx context.Context, report Report) []string {
	warnings := slices.Clone(p.Project.notes)
	warn := func(applies bool, warning string) {
		if applies {
			warnings = append(warnings, warning)
		}
	}
	config, at := p.Shown("config.toml"), place{ctx: ctx, dir: p.Uses.Dir}
	warn(!git(ctx, at.dir, "cat-file", "-e", "HEAD"), "the repository has no commit for an agent to start from: make one")
	warn(p.HasConfig && p.overridden, config+" was left as it is, and it decides the agent, the sandbox and the tracker: to change them, edit it")
	warn(slices.Contains(report.Left, "main.star") || slices.Contains(report.Left, "main.go"), "the pipeline was left as it is: for another template, move it away and run init again")
	warn(p.Project.Check == "", "there is no check, so work is merged untested: set check in "+config)
	warn(!at.ignores(folder+"/.env"), "git does not ignore "+p.Shown(".env")+", which is for keys: add .env to "+p.Shown(".gitignore"))
	if powers, err := powersIn(ctx, p.Dir); err == nil {
		warn(len(powers) > 0, "files that were here before ask for powers over the host: `"+p.sandcastle()+" trust` shows them")
	}

	if !p.HasConfig {
		warnings = append(warnings, p.mirrorWarnings()...)
	}

	missing := func(program, cure string) {
		_, err := exec.LookPath(program)
		warn(program != "" && err != nil, fmt.Sprintf("%s is not on your PATH: %s", program, cure))
	}
	if agent := p.Uses.Agent; !p.hasImage() && p.Uses.Sandbox.Isolation != sdk.Isolated {
		missing(agent.Program, "install it with `"+agent.Install+"`")
		for _, t := range p.Project.Toolchains {
			missing(t.Name, "install it, since the sandbox runs your own programs")
		}
	}
	missing(map[string]string{"github": "gh", "beads": "bd"}[p.Tracker], "install it, since the tracker needs it")
	missing(map[string]string{"go": "go"}[p.Language], "install it, since the pipeline is a Go program")
	return slices.Compact(warnings)
}

// Preparations are what the user has to do before the first run.
func (p *Plan) Preparations() (steps []string) {
	keys := p.Uses.Agent.Keys
	if len(keys) > 0 && p.AgentOptions["login"] != "true" && !files.Exists(p.path(".env")) && !slices.ContainsFunc(keys, func(key string) bool { return os.Getenv(key) != "" }) {
		steps = append(steps, fmt.Sprintf("Export %s, or copy %s to .env beside it and fill it in.", keys[0], p.Shown(".env.example")))
	}
	if p.hasImage() && !p.Uses.Sandbox.Images {
		steps = append(steps, fmt.Sprintf("Build %s, and push it as %s.", p.Shown(p.dockerfile()), p.SandboxOptions["image"]))
	}
	if p.needsNetworkPolicy() {
		steps = append(steps, fmt.Sprintf("Close the pods' network with `%s`. If your cluster enforces no NetworkPolicy, set mode = \"open\" in %s.", p.applyNetworkPolicy(), p.Shown("config.toml")))
	}
	if p.SharedCache() != nil {
		steps = append(steps, "To spare each sandbox its downloads and builds, turn on the shared cache in "+p.Shown("config.toml")+".")
	}
	addTasks := map[string]string{
		"files":   "Write each task as a Markdown file in " + p.Shown("tasks") + ".",
		"github":  "Give the label sandcastle to each issue that you want done.",
		"beads":   "Add tasks with `bd create`.",
		"command": "Connect your tracker in the scripts that " + p.Shown("config.toml") + " names.",
	}[p.Tracker]
	work := "`" + p.sandcastle() + " work`"
	if p.HasTasks() {
		return append(steps, addTasks+" "+work+" can also do them, overnight.")
	}
	return append(steps, "For a backlog, use "+work+". "+addTasks, "Say what you want done in "+p.Shown("prompt.md")+".")
}

func (p *Plan) applyNetworkPolicy() string {
	command := "kubectl"
	for _, option := range []string{"kubeconfig", "context", "namespace"} {
		if value := p.SandboxOptions[option]; value != "" {
			command += " --" + option + " " + shellword.Quote(value)
		}
	}
	return command + " apply -f " + shellword.Quote(p.Shown("networkpolicy.yaml"))
}

// Commands start the pipeline, from the folder that the user is in.
func (p *Plan) Commands(imageIsBuilt bool) (commands []string) {
	if p.Uses.Sandbox.Images && !imageIsBuilt {
		commands = append(commands, p.sandcastle()+" "+p.Uses.Sandbox.Name+" build-image")
	}
	if p.Language != "go" {
		return append(commands, p.sandcastle()+" pipeline")
	}
	goThere, plugins := "go -C "+shellword.Quote(p.Shown("")), ""
	if program := ownProgram(); filepath.IsAbs(program) {
		plugins = "SANDCASTLE_PLUGIN_PATH=" + shellword.Quote(filepath.Dir(program)) + " "
	}
	return append(commands, goThere+" mod tidy", plugins+goThere+" run .")
}

func (p *Plan) sandcastle() string {
	if p.Dir == "." {
		return shellword.Quote(ownProgram())
	}
	return shellword.Quote(ownProgram()) + " -C " + shellword.Quote(p.Dir)
}

// ownProgram is this one's path, unless its name is enough.
func ownProgram() string {
	own, err := os.Executable()
	found, _ := exec.LookPath("sandcastle")
	ownFile, _ := os.Stat(own)
	if foundFile, _ := os.Stat(found); err != nil || os.SameFile(ownFile, foundFile) {
		return "sandcastle"
	}
	return own
}
