package e2e

import (
	"bufio"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

const (
	dummyKey     = "dummy-key-for-tests"
	modelAddress = "127.0.0.1:8080"
	modelURL     = "http://" + modelAddress
)

// realAgent is an agent's own program, and how to aim it at the scripted model.
type realAgent struct {
	name, key, endpoint string
	flags               []string
}

var (
	claudeCode = realAgent{"claude-code", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL=" + modelURL, nil}
	realAgents = []realAgent{
		claudeCode,
		{"codex", "CODEX_API_KEY", "OPENAI_BASE_URL=" + modelURL + "/v1", nil},
		{"gemini", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL=" + modelURL, []string{"--model", "gemini-2.5-pro"}},
		{"opencode", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL=" + modelURL, []string{"--env", "OPENCODE_DISABLE_MODELS_FETCH=1", "--env", "npm_config_offline=true"}},
		{"pi", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL=" + modelURL, nil},
	}
)

func agentPrograms(t testing.TB) string {
	return testenv.Setting(t, "SANDCASTLE_TEST_AGENTS", "the agents' programs: scripts/agents/install")
}

func scriptedModel(t testing.TB) string {
	return built(t, "./internal/scriptedmodel/cmd/scripted-model")
}

// startModel starts the scripted model on the host's loopback, and returns its URL.
func (w *world) startModel(modelFlags string) string {
	w.t.Helper()
	cmd := exec.Command("sh", "-c", "exec "+scriptedModel(w.t)+" "+modelFlags)
	cmd.Env = []string{}
	out, err := cmd.StdoutPipe()
	must(w.t, err)
	must(w.t, cmd.Start())
	w.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	url, err := bufio.NewReader(out).ReadString('\n')
	must(w.t, err)
	return strings.TrimSpace(url)
}

// deadEnd is a proxy that refuses all. An agent's own hosts are allowed in every mode, and
// as the host's proxy it keeps a test from them.
func deadEnd(t testing.TB) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(server.Close)
	return server.URL
}

// runReal runs a real agent, with a scripted model on the host's loopback, which is all
// that it can reach.
func (w *world) runReal(agent realAgent, modelFlags string, flags ...string) *outcome {
	w.t.Helper()
	if !slices.Contains(flags, "--prompt") {
		flags = append(flags, "--prompt", "Add a greeting.")
	}
	return w.sandcastle(append([]string{"run"}, w.realFlags(agent, modelFlags, flags...)...)...)
}

func (w *world) realFlags(agent realAgent, modelFlags string, flags ...string) []string {
	w.t.Helper()
	type mount struct {
		Host     string `json:"host"`
		Sandbox  string `json:"sandbox"`
		ReadOnly bool   `json:"readonly"`
	}
	mounts := []mount{}
	if w.container == "" {
		w.env = append(w.env, "PATH="+filepath.Join(agentPrograms(w.t), "bin")+":/usr/bin:/bin")
	} else {
		mounts = append(mounts, mount{agentPrograms(w.t), "/opt/agents", true})
		flags = append(flags, "--env", "PATH=/opt/agents/bin:/usr/bin:/bin")
	}
	encoded, err := json.Marshal(mounts)
	must(w.t, err)
	w.write(".git/info/exclude", ".sandcastle\n")
	endpoint := strings.Replace(agent.endpoint, modelURL, w.startModel(modelFlags), 1)
	return slices.Concat(
		[]string{"--json", "--agent", agent.name, "--env", endpoint, "--env", "ALL_PROXY=" + deadEnd(w.t), "--network-mode", "none", "--sandbox-opt", "mounts=" + string(encoded)},
		agent.flags, w.sandbox, flags)
}

func committing(file string) string {
	return "-key " + dummyKey + " -command 'echo hello > " + file + "; git add " + file + "; git commit -qm " + file + "' "
}

func TestClaudeCodeEditsAndCommits(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		w.env = append(w.env, "ANTHROPIC_API_KEY="+dummyKey)
		o := w.runReal(claudeCode, committing("hello")+"-command 'echo $ANTHROPIC_API_KEY'", append(merge, "--max-iterations", "3")...)
		o.merged(1).done("tool Bash: echo hello")
		equal(t, "the iterations", len(o.Iterations), 1)
		equal(t, "the words", o.Stdout, "Done. <promise>COMPLETE</promise>")
		if usage := o.Iterations[0].Usage; usage.OutputTokens == 0 || usage.CostUSD == nil {
			t.Errorf("the iteration lacks its usage: %+v", usage)
		}
		contains(t, w.read(o.LogFilePath), "tool result: sandcastle-placeholder-")
		w.expect("cat hello; grep -rl "+dummyKey+" .git .sandcastle/logs ../.claude || true", "hello")
		w.expectTidy("main")
	})
}

func TestEachRealAgentCommitsAndResumesElsewhere(t *testing.T) {
	t.Parallel()
	for _, agent := range realAgents {
		t.Run(agent.name, func(t *testing.T) {
			w := newWorld(t)
			w.env = append(w.env, agent.key+"="+dummyKey)
			first := w.runReal(agent, committing("first"), "--branch", "x", "--prompt", "The word is xyzzy.").done().committed(1)
			equal(t, "the signal", first.CompletionSignal, core.DefaultCompletionSignal)
			equal(t, "the preserved worktree", first.PreservedWorktreePath, "")
			id := first.Iterations[0].SessionID

			second := w.withDocker().runReal(agent, committing("second")+"-expect xyzzy", "--branch", "y", "--resume-session", id).done().committed(1)
			contains(t, second.Stdout, "Remembered.")
			equal(t, "the resumed session", second.Iterations[0].SessionID, id)
			equal(t, "the tokens of a like run", second.Usage().Tokens(), first.Usage().Tokens())
			w.expect("git ls-tree --name-only y", "a.txt\nsecond")
		})
	}
}

func TestEachRealAgentFailsOnABadKey(t *testing.T) {
	t.Parallel()
	for _, agent := range realAgents {
		t.Run(agent.name, func(t *testing.T) {
			w := newWorld(t)
			w.env = append(w.env, agent.key+"=another-dummy-key")
			lacks(t, w.runReal(agent, committing("f")).failed(agent.key).stderr, "retry 1 of", "another-dummy-key")
		})
	}
}

func TestAMissingProgramSaysHowToInstallIt(t *testing.T) {
	w := newWorld(t).withDocker()
	for _, agent := range []string{"claude-code", "codex", "gemini", "opencode", "pi", "cursor", "copilot"} {
		w.sandcastle(slices.Concat([]string{"run", "--json", "--prompt", "p", "--network-mode", "none", "--agent", agent}, w.sandbox)...).failed("install")
	}
}

// offline gives the arguments with which unshare runs a shell script beside the scripted model,
// with only loopback for a network.
func (w *world) offline(modelFlags, script string) []string {
	w.env = append(w.env, "PATH="+filepath.Join(agentPrograms(w.t), "bin")+":/usr/bin:/bin", "ANTHROPIC_API_KEY="+dummyKey, claudeCode.endpoint,
		"SANDCASTLE_PLUGIN_PATH="+testenv.Bin(w.t))
	return append(strings.Fields("--user --map-current-user --keep-caps --net --pid --mount-proc --kill-child sh -ec"),
		testenv.Program(w.t, "ip")+" link set lo up; "+scriptedModel(w.t)+" -background -listen "+modelAddress+" "+modelFlags+" >/dev/null 2>&1; "+script)
}

func (w *world) runOffline(modelFlags, script string) string {
	w.t.Helper()
	args := w.offline(modelFlags, script)
	cmd := w.command("unshare", args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return string(out)
}
