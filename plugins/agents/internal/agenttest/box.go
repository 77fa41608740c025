package agenttest

import (
	"context"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/shellword"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	modelAddress = "127.0.0.1:8080"
	// ModelURL is where the scripted model listens in a Box.
	ModelURL = "http://" + modelAddress

	// Words are the scripted model's last reply, unless it is given others.
	Words = "Done. <promise>COMPLETE</promise>"
	// Commit is a command for the scripted model. It commits "Add f", and prints
	// the folder that it ran in.
	Commit = "git init -q && echo hi >f && git add f && git -c user.name=A -c user.email=a@example.com commit -qm 'Add f' && pwd"
)

// Box is a sandbox for real agents. Each command gets an empty environment, a
// throw-away home, and a network of only loopback, where the scripted model
// listens. Its paths are the same on every machine, so its output can be a fixture.
type Box struct {
	// Situation has the paths inside, and as Env all that the host would add to
	// each command.
	sdk.Situation
	// WorkspaceDir and HomeDir are the host's folders behind those paths.
	WorkspaceDir, HomeDir string
	// Script has the flags of scripted-model.
	Script []string
	// Record, if set, gets a copy of the standard output of commands that read a prompt.
	Record io.Writer

	agents, model string
}

// NewBox returns a Box with every CLI of scripts/agents/install on its PATH. It
// builds the scripted model, so subtests should share one by [Box.Fresh].
func NewBox(t testing.TB) Box {
	t.Helper()
	agents := testenv.Setting(t, "SANDCASTLE_TEST_AGENTS", "the agents' CLIs, from scripts/agents/install")
	if err := exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true").Run(); err != nil {
		testenv.Missing(t, "bubblewrap and user namespaces ("+err.Error()+")")
	}
	model := filepath.Join(t.TempDir(), "scripted-model")
	build := exec.Command("go", "build", "-o", model, "./internal/scriptedmodel/cmd/scripted-model")
	build.Dir, build.Env = testenv.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building scripted-model: %v\n%s", err, out)
	}
	return Box{Situation: sdk.Situation{Env: map[string]string{}}, agents: agents, model: model}.Fresh(t)
}

// Fresh returns a Box with the same script and environment, and an empty home and workspace.
func (b Box) Fresh(t testing.TB) Box {
	b.Situation = sdk.Situation{Workspace: "/workspace", Home: "/home/agent", Env: maps.Clone(b.Env)}
	b.WorkspaceDir, b.HomeDir = t.TempDir(), t.TempDir()
	return b
}

// Elsewhere is like Fresh, but with other paths, which are awkward for a shell.
func (b Box) Elsewhere(t testing.TB) Box {
	b = b.Fresh(t)
	b.Workspace, b.Home = "/srv/it's a [new] $place & é", "/home/some one"
	return b
}

// Exec implements [sdk.Executor].
func (b Box) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	if b.Record != nil && cmd.Stdin != nil && cmd.Stdout != nil {
		cmd.Stdout = io.MultiWriter(b.Record, cmd.Stdout)
	}
	cmd.Argv, cmd.Env = b.argv(cmd), nil
	return Local{}.Exec(ctx, cmd)
}

func (b Box) argv(cmd sdk.Command) []string {
	argv := strings.Fields(`bwrap --unshare-all --die-with-parent --new-session --clearenv
		--ro-bind /usr /usr --ro-bind-try /bin /bin --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64
		--proc /proc --dev /dev --tmpfs /tmp --setenv PATH /opt/agents/bin:/usr/bin:/bin`)
	dir := cmd.Dir
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(b.Workspace, dir)
	}
	argv = append(argv, "--ro-bind", b.agents, "/opt/agents", "--ro-bind", b.model, "/opt/scripted-model",
		"--bind", b.HomeDir, b.Home, "--setenv", "HOME", b.Home, "--bind", b.WorkspaceDir, b.Workspace, "--chdir", dir)
	for name, value := range b.Env {
		argv = append(argv, "--setenv", name, value)
	}
	start := "/opt/scripted-model -background -listen " + modelAddress + " " + quote(b.Script) +
		` >/tmp/model.log 2>&1 || { cat /tmp/model.log >&2; exit 1; }; exec "$@"`
	return slices.Concat(argv, []string{"sh", "-c", start, "sh", "env"}, cmd.Env, cmd.Argv)
}

func quote(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = shellword.Quote(arg)
	}
	return strings.Join(quoted, " ")
}

// WantCommit fails the test unless [Commit] has run in the workspace.
func (b Box) WantCommit(t testing.TB) {
	t.Helper()
	log, err := exec.Command("git", "--git-dir", filepath.Join(b.WorkspaceDir, ".git"), "log", "--format=%s").CombinedOutput()
	if string(log) != "Add f\n" {
		t.Errorf("git log: %s (%v)", log, err)
	}
}
