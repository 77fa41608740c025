package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

const (
	dummyKey = "dummy-key-for-tests"
	modelURL = "http://127.0.0.1:8080"
)

var buildScriptedModel = sync.OnceValues(func() ([]byte, error) {
	build := exec.Command("go", "build", "-buildvcs=false", "-o", filepath.Join(shared, "scripted-model"), "./internal/scriptedmodel/cmd/scripted-model")
	build.Dir, build.Env = testenv.Root(), append(slices.Clip(startingEnv), "CGO_ENABLED=0")
	return build.CombinedOutput()
})

// withClaude gives the sandbox the real Claude Code, and a scripted model on its
// loopback, which is all the network that it has.
func (w *world) withClaude(modelFlags string) *world {
	claude := testenv.Setting(w.t, "SANDCASTLE_TEST_CLAUDE", "Claude Code: scripts/agents/install")
	if out, err := buildScriptedModel(); err != nil {
		w.t.Fatalf("%v\n%s", err, out)
	}
	type mount struct {
		Host     string `json:"host"`
		Sandbox  string `json:"sandbox"`
		ReadOnly bool   `json:"readonly"`
	}
	mounts := []mount{{filepath.Join(shared, "scripted-model"), "/tools/scripted-model", true}}
	if w.container == "" {
		must(w.t, os.MkdirAll(w.path("../.local/bin"), 0o755))
		must(w.t, os.Symlink(claude, w.path("../.local/bin/claude")))
		w.env = append(w.env, "PATH="+w.path("../.local/bin")+":/usr/bin:/bin")
	} else {
		mounts = append(mounts, mount{claude, "/usr/local/bin/claude", true})
	}
	encoded, err := json.Marshal(mounts)
	must(w.t, err)
	w.sandbox = append(w.sandbox, "--sandbox-opt", "mounts="+string(encoded), "--network-mode", "none", "--env", "ANTHROPIC_BASE_URL="+modelURL)
	w.configure("[[hooks.sandbox.on_sandbox_ready]]\ncommand = " +
		strconv.Quote("/tools/scripted-model -background -listen 127.0.0.1:8080 -key "+dummyKey+" "+modelFlags))
	return w
}

func (w *world) runClaude(flags ...string) *outcome {
	w.t.Helper()
	return w.sandcastle(slices.Concat([]string{"run", "--json", "--prompt", "Add a greeting."}, w.sandbox, flags)...)
}

func TestClaudeCodeEditsAndCommits(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		w.withClaude(`-command 'echo hello > hello.txt; git add -A; git commit -qm Greet; echo $ANTHROPIC_API_KEY'`)
		w.env = append(w.env, "ANTHROPIC_API_KEY="+dummyKey)
		o := w.runClaude(append(merge, "--max-iterations", "3")...).merged(1).done("tool Bash: echo hello")
		equal(t, "the iterations", len(o.Iterations), 1)
		equal(t, "the words", o.Stdout, "Done. <promise>COMPLETE</promise>")
		if first := o.Iterations[0]; first.SessionID == "" || first.Usage.OutputTokens == 0 || first.Usage.CostUSD == nil {
			t.Errorf("the iteration lacks its session or usage: %+v", first)
		}
		contains(t, w.read(o.LogFilePath), "tool result: [redacted]")
		w.expect("cat hello.txt; grep -rl "+dummyKey+" .git/sandcastle .sandcastle/logs || true", "hello")
		w.expectTidy("main")
	})
}

func TestClaudeCodeWithABadKey(t *testing.T) {
	w := newWorld(t).withClaude("")
	w.runClaude().failed("ANTHROPIC_API_KEY")
	w.env = append(w.env, "ANTHROPIC_API_KEY=another-dummy-key")
	lacks(t, w.runClaude().failed("ANTHROPIC_API_KEY").stderr, "retry 1", "another-dummy-key")
}

func TestAMissingAgentProgramSaysHowToInstallIt(t *testing.T) {
	w := newWorld(t).withDocker()
	w.runClaude("--network-mode", "none", "--env", "ANTHROPIC_API_KEY="+dummyKey).failed("claude", "install")
}
