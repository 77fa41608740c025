package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// initWith runs init with a script for an agent.
func (w *world) initWith(script string, flags ...string) *outcome {
	w.t.Helper()
	return w.sandcastle(append([]string{"init", "--agent", "command", "--agent-opt", "run=" + prelude + "cat >/dev/null; " + script}, flags...)...)
}

// nextCommands are those that init has printed.
func (o *outcome) nextCommands() string {
	o.t.Helper()
	_, commands, found := strings.Cut(o.stdout, "- Run:\n")
	equal(o.t, "that there are commands", found, true)
	return commands
}

func (w *world) withoutNetwork() { w.withoutNetworkIn(".sandcastle/config.toml") }

func (w *world) withoutNetworkIn(config string) {
	w.write(config, regexp.MustCompile(`\[network\]\n(.+\n)*`).ReplaceAllString(w.read(config), "")+"[network]\nmode = 'none'\n")
}

// usersProgram returns the folder in which the user's own PATH has a program.
func usersProgram(t *testing.T, name string) string {
	cmd := exec.Command("/bin/sh", "-c", `command -v "$1"`, "sh", name)
	cmd.Env = startingEnv
	out, err := cmd.Output()
	if err != nil {
		testenv.Missing(t, name)
	}
	return filepath.Dir(string(out))
}

func TestInitAndItsNextCommandInEachKindOfProject(t *testing.T) {
	t.Parallel()
	// Each project's check passes only with the agent's files.
	for program, project := range map[string]map[string]string{
		"go": {
			"go.mod": "module example.com/app\n\ngo 1.22\n",
			// A test would have each sandbox compile the standard library.
			"app.go": "package app\n\nvar _ = fixed\n",
		},
		"npm": {
			"package.json":     `{"scripts": {"test": "node test.js"}, "dependencies": {"dep": "file:dep"}}`,
			"dep/package.json": `{"name": "dep", "version": "1.0.0"}`,
			"dep/index.js":     "",
			"test.js":          `require("dep"); require("fs").readFileSync("fixed")`,
		},
		"python3": {
			"pyproject.toml":  "[project]\nname = 'app'\nversion = '1'\n",
			"tests/test_a.py": "import unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        open('fixed').close()\n",
		},
	} {
		t.Run(program, func(t *testing.T) {
			w := newWorld(t)
			w.env = append(w.env, "PATH="+testenv.Bin(t)+":/usr/bin:/bin:"+usersProgram(t, program))
			for name, content := range project {
				w.write(name, content)
			}
			w.sh("git add .; git commit -qm project")
			// The agent runs the check as the prompt spells it, which must leave no litter.
			o := w.sandcastle("init", "--agent", "command", "--agent-opt", "run="+prelude+
				`check=$(sed -n 's/^       //p'); echo 'package app; const fixed = 1' > fixed.go; git add fixed.go; C fixed; eval "$check" && DONE`).done()
			equal(t, "the warnings", o.stderr, "")
			equal(t, "the next command", strings.TrimSpace(o.nextCommands()), "sandcastle pipeline")
			w.withoutNetwork()
			contains(t, w.sh(o.nextCommands()), "Commits merged: 1")
			w.expect("cat fixed; git status --porcelain; ls .sandcastle/worktrees", "x\n?? .sandcastle/")

			w.sh("git switch -qc worse; git rm -q fixed fixed.go; git commit -qm worse; git switch -q main")
			w.sandcastle("merge", "worse", "--check-retries", "0").exited(3, "exited with 1")
		})
	}
}

func TestTheCacheThatInitOffersSparesASecondBuild(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "PATH=/usr/bin:/bin:"+usersProgram(t, "go"))
	w.write("go.mod", "module example.com/app\n\ngo 1.22\n")
	w.write("app.go", "package app\n")
	w.sh("git add .; git commit -qm project")
	contains(t, w.initWith("go build -v 2>&1").done().stdout, "shared cache", " work`")
	w.withoutNetwork()
	built := func() string { return w.sandcastle("run", "--json", "--trust").done().Stdout }
	equal(t, "what two sandboxes apart have built", built()+built(), "example.com/app\nexample.com/app\n")

	w.sh(`mkdir -p ~/.cache/sandcastle/projects/repo; sed -i -E 's/^# (mounts|env) /\1 /' .sandcastle/config.toml`)
	equal(t, "what two that share it have built", built()+built(), "example.com/app\n")
}

func TestAGoPipelineLeavesTheProjectsOwnModuleAlone(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, goEnv(t)...)
	w.write("go.mod", "module example.com/app\n\ngo 1.22\n")
	w.write("go.work", "go 1.22\n\nuse .\n")
	w.write("sub folder/.keep", "")
	w.write("app.go", "package app\n")
	w.sh("git add .; git commit -qm project")
	w.repo = w.path("sub folder")
	o := w.initWith("C fixed; DONE", "--lang", "go").done()
	w.repo = filepath.Dir(w.repo)
	w.withoutNetwork()
	w.requireThisCheckout()
	w.write(".sandcastle/worktrees/kept/stray.go", "package stray\n\nimport _ \"example.invalid/missing\"\n")
	building.Lock()
	defer building.Unlock()
	contains(t, w.sh("cd 'sub folder'\n"+o.nextCommands()), "Commits merged: 1")
	w.expect("cat fixed; go mod tidy; go list ./...; git status --porcelain", "x\nexample.com/app\n?? .sandcastle/")
}

func TestInitRefusesBeforeItWrites(t *testing.T) {
	w := newWorld(t)
	for flags, says := range map[string]string{
		"--template simple-lop":          `did you mean "simple-loop"`,
		"--lang goo":                     `did you mean "go"`,
		"--tracker gihub":                `did you mean "github"`,
		"--agent claude":                 `did you mean "claude-code"`,
		"--sandbox dokcer":               `did you mean "docker"`,
		"--sandbox none":                 "only for interactive use",
		"--agent command":                "the option run is required",
		"--agent-opt odel=m":             `did you mean "model"`,
		"--sandbox native --build-image": "uses no images",
	} {
		w.sandcastle(append([]string{"init"}, strings.Fields(flags)...)...).refused(says)
	}
	equal(t, "that there is a folder", w.exists(".sandcastle"), false)
	w.sandcastle("-C", w.home, "init").refused("repository")
	w.sh("mkdir ../elsewhere; ln -s ../elsewhere .sandcastle")
	w.sandcastle("init").refused("is a link")
	w.expect("ls -A ../elsewhere", "")
}

func TestInitWritesTheChoicesThatItIsGiven(t *testing.T) {
	w := newWorld(t)
	o := w.sandcastle("init", "--agent", "codex", "--model", "some-model", "--sandbox", "podman", "--image-name", "mine:1", "--template", "simple-loop", "--tracker", "github").done()
	contains(t, w.read(".sandcastle/config.toml"), `name = "codex"`, `model = "some-model"`, `name = "podman"`, `image = "mine:1"`, `name = "github"`)
	contains(t, w.read(".sandcastle/.env.example"), "\nCODEX_API_KEY=\n")
	contains(t, w.read(".sandcastle/Containerfile"), "RUN npm install -g @openai/codex")
	contains(t, o.stdout, "Export CODEX_API_KEY", w.program()+" podman build-image\n")
	w.expect("touch .sandcastle/.env; git status --porcelain -uall | cut -d/ -f2 | LC_ALL=C sort | xargs", ".env.example .gitignore Containerfile config.toml implement.md main.star")
}

func TestInitAddsToAFolderAndTrustsOnlyWhatItWrote(t *testing.T) {
	w := newWorld(t)
	// The TypeScript tool's folder, and files with powers that a new config would wake.
	old := map[string]string{
		"Dockerfile": "FROM theirs\n", "prompt.md": "Theirs.\n", "main.mts": "// theirs\n", ".gitignore": "logs/\n",
		"list-tasks.sh": "touch listed; echo []\n", "other.star": "print(1)\n",
	}
	for name, content := range old {
		w.write(".sandcastle/"+name, content)
	}
	o := w.sandcastle("init", "--tracker", "command").done("git does not ignore .sandcastle/.env", "files that were here before")
	contains(t, o.stdout, "wrote   .sandcastle/main.star", "left    .sandcastle/prompt.md", "left    .sandcastle/Dockerfile")
	contains(t, w.read(".sandcastle/config.toml"), `name = "docker"`)
	for name, content := range old {
		equal(t, name, w.read(".sandcastle/"+name), content)
	}

	before := w.sh("cat .sandcastle/*")
	lacks(t, w.sandcastle("init", "--agent", "codex", "--template", "blank").done("config.toml was left as it is").stdout, "wrote", "trusted")
	equal(t, "the files", w.sh("cat .sandcastle/*"), before)
	w.sandcastle("tasks").refused("list-tasks.sh")
	untrusted := w.sandcastle("trust").done().stdout
	contains(t, untrusted, "list-tasks.sh", "other.star")
	lacks(t, untrusted, "main.star", "close-task.sh")
}

func TestInitInASubfolderOfAMonorepo(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "PATH=/usr/bin:/bin:"+usersProgram(t, "npm"))
	w.write("the web/package.json", `{"scripts": {"test": "test -e fixed"}}`)
	w.sh("git add .; git commit -qm project; mkdir 'the web/.sandcastle'")
	o := w.initWith("C 'the web/fixed'; DONE", "-C", "the web", "--tracker", "command").done()
	w.withoutNetworkIn("the web/.sandcastle/config.toml")
	contains(t, w.sh(o.nextCommands()), "Commits merged: 1")
	w.sandcastle("-C", "the web", "tasks").done("There are no tasks")
}

func TestInitsForm(t *testing.T) {
	w := newWorld(t)
	w.onScreen(w.program(), "init").shows("Template [blank]:").press("2\r").shows("Agent [").press("\x04").exits(2).shows("nothing was written")
	equal(t, "that there is a folder", w.exists(".sandcastle"), false)

	s := w.onScreen(w.program(), "init").shows("one run of one prompt", "Template [blank]:")
	s.press("9\r").shows("the choices are").press("4\r")
	s.shows("Agent [claude-code]:").press("comand\r").shows(`did you mean "command"`).press("command\r")
	s.shows("Its shell command").press("./agent.sh\r")
	s.shows("Sandbox [native]:").press("docker\r").shows("Tracker [files]:").press("\r")
	s.shows("Build the image now? [y/N]").press("\r").exits(0).shows("docker build-image")
	contains(t, w.read(".sandcastle/config.toml"), `run = "./agent.sh"`, `name = "docker"`, `name = "files"`)
	w.expect("ls .sandcastle | LC_ALL=C sort | xargs", "Dockerfile config.toml implement.md main.star plan.md tasks")

	w.sh("rm -r .sandcastle")
	w.onScreen(w.program(), "init", "--yes").exits(0).shows("prompt.md")
}

// With no network, the base is the test image, which has all that the agent command needs.
func TestInitsDockerfileBuildsAndRuns(t *testing.T) {
	inEachContainer(t, func(t *testing.T, w *world) {
		image := "sandcastle-e2e:" + strings.ToLower(filepath.Base(filepath.Dir(w.dir)))
		file := ".sandcastle/" + map[string]string{"docker": "Dockerfile", "podman": "Containerfile"}[w.container]
		const agent = "touch ~/in-home && C made; DONE"
		w.initWith(agent, "--sandbox", w.container, "--image-name", image).done()
		w.write(file, regexp.MustCompile(`BASE_IMAGE=.*`).ReplaceAllString(w.read(file), "BASE_IMAGE="+w.image))
		w.withoutNetwork()

		o := w.sandcastle("init", "--build-image").done()
		defer w.sandcastle(w.container, "remove-image")
		contains(t, o.stdout, "built", image)
		lacks(t, o.nextCommands(), "build-image")
		contains(t, w.sh(o.nextCommands()), "Commits merged: 1")
		w.expect("cat made", "x")
	})
}
