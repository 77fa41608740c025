package agenttest

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	modelAddress = "127.0.0.1:8080"
	// ModelURL is where the scripted model listens in a Box.
	ModelURL = "http://" + modelAddress
)

// Box is an executor for real agents. Each command gets an empty environment, a
// throw-away home, and a network of only loopback, where the scripted model
// listens. Its paths are the same on every machine, so its output can be a fixture.
type Box struct {
	// Workspace is the host folder that is /workspace.
	Workspace string
	// Script has the flags of scripted-model.
	Script []string
	// Env is what the host would add to each command.
	Env map[string]string
	// Record, if set, gets a copy of standard output.
	Record io.Writer

	programs map[string]string
}

// NewBox returns a Box that has the host's program at path on its PATH as name.
// Tests may share it by taking copies.
func NewBox(t testing.TB, name, path string) Box {
	t.Helper()
	if err := exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true").Run(); err != nil {
		testenv.Missing(t, "bubblewrap and user namespaces ("+err.Error()+")")
	}
	model := filepath.Join(t.TempDir(), "scripted-model")
	build := exec.Command("go", "build", "-o", model, "./internal/scriptedmodel/cmd/scripted-model")
	build.Dir, build.Env = testenv.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building scripted-model: %v\n%s", err, out)
	}
	return Box{programs: map[string]string{name: path, "scripted-model": model}}
}

// Exec implements [sdk.Executor].
func (b Box) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	argv := strings.Fields(`bwrap --unshare-all --die-with-parent --new-session --clearenv
		--ro-bind /usr /usr --ro-bind-try /bin /bin --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64
		--proc /proc --dev /dev --tmpfs /tmp --dir /home/agent --chdir /workspace
		--setenv HOME /home/agent --setenv PATH /opt/bin:/usr/bin:/bin`)
	argv = append(argv, "--bind", b.Workspace, "/workspace")
	for name, path := range b.programs {
		argv = append(argv, "--ro-bind", path, "/opt/bin/"+name)
	}
	for name, value := range b.Env {
		argv = append(argv, "--setenv", name, value)
	}
	model := "scripted-model -background -listen " + modelAddress
	for _, arg := range b.Script {
		model += " '" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	start := model + ` >/tmp/model.log 2>&1 || { cat /tmp/model.log >&2; exit 1; }; exec "$@"`
	cmd.Argv, cmd.Env = slices.Concat(argv, []string{"sh", "-c", start, "sh", "env"}, cmd.Env, cmd.Argv), nil
	if b.Record != nil {
		cmd.Stdout = io.MultiWriter(b.Record, cmd.Stdout)
	}
	return Local{}.Exec(ctx, cmd)
}
