package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestCheckpointsOutlastTheirProcess(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		id := w.detach().ID
		do := func(code int, verb string, args ...string) string {
			t.Helper()
			o := w.sandcastle(append([]string{"sandbox", "checkpoint", verb, id}, args...)...).exited(code)
			return o.stdout + o.stderr
		}
		w.inside(id, "echo 1 >a; echo cache >.gitignore; echo 1 >cache")
		first := strings.TrimSpace(do(0, "create", "--label", "clean", "--summary", "\x1b[2Jodd", "--metadata", "k=v=w"))
		w.inside(id, "rm a; mkdir a; echo 2 >a/b; echo 2 >cache")
		var restored struct{ Undo checkpoint.Checkpoint }
		must(t, json.Unmarshal([]byte(do(0, "restore", "clean", "--json")), &restored))
		equal(t, "the files", w.inside(id, "cat a cache; ls -A"), "1\n2\n.gitignore\na\ncache\n")
		do(0, "restore", restored.Undo.ID)
		equal(t, "the undone files", w.inside(id, "cat a/b"), "2\n")
		if w.container != "" {
			return
		}
		listed := do(0, "list")
		contains(t, listed, first, "clean", "before restoring "+first)
		lacks(t, listed, "\x1b")
		contains(t, do(2, "restore", "nothing"), `no checkpoint "nothing"`)
		contains(t, do(2, "prune"), "--keep 0")
		contains(t, do(2, "prune", "--reason", "restor"), `did you mean "restore"`)
		contains(t, do(0, "prune", "--reason", "restore"), "Removed 2.")
		var left struct{ Checkpoints []checkpoint.Checkpoint }
		must(t, json.Unmarshal([]byte(do(0, "list", "--json")), &left))
		equal(t, "what is left", len(left.Checkpoints), 1)
		equal(t, "its metadata", left.Checkpoints[0].Metadata["k"], "v=w")
	})
}

func TestTheToolsWorkInASandbox(t *testing.T) {
	t.Parallel()
	testenv.Bin(t)
	works := func(t *testing.T, spec sdk.SandboxSpec) {
		box := acquire(t, core.AcquireOptions{Scope: t.Name(), Sandbox: spec, NetworkMode: core.NetworkNone})
		set, err := tools.NewSet(box, tools.Options{OnEvent: func(e tools.Event) {
			if e.Sandbox != box.ID() {
				t.Errorf("the event %+v", e)
			}
		}})
		must(t, err)
		defer set.Close()
		call := func(name, arguments string) string {
			t.Helper()
			text, err := set.Call(t.Context(), name, json.RawMessage(arguments))
			must(t, err)
			return text
		}
		call("write_file", `{"path": "`+box.Workspace()+`/src/a.txt", "content": "one\n"}`)
		equal(t, "a command", call("bash", `{"command": "git init -q ..; git add .; mkfifo ../up; ls; exit 3", "workdir": "src"}`), "a.txt\n[exit code 3]")
		call("edit_file", `{"path": "src/a.txt", "old_string": "one", "new_string": "two"}`)
		equal(t, "the matches", call("grep", `{"pattern": "t.o"}`), "src/a.txt:1:two")
		contains(t, call("git_diff", `{}`), "-one\n+two")

		started := call("bash", `{"command": "echo $$ >up; exec sleep 600", "run_in_background": true}`)
		pid := strings.TrimSpace(printed(t, box, "cat up"))
		shell := strings.TrimSuffix(started[strings.LastIndex(started, " ")+1:], ".")
		equal(t, "its end", call("kill_background", `{"shell_id": "`+shell+`"}`), "[killed]")
		equal(t, "the wait for it", call("bash", `{"command": "while kill -0 `+pid+` 2>/dev/null; do sleep 0.1; done"}`), "[exit code 0]")

		printed(t, box, "yes | head -c 20000000 >large")
		contains(t, call("read_file", `{"path": "large"}`), "go on with offset 2001")
		call("delete_file", `{"path": "large"}`)
		equal(t, "the list", call("list", `{}`), ".git/\nsrc/\nup")
	}
	t.Run("native", func(t *testing.T) { needNative(t); works(t, sdk.SandboxSpec{}) })
	t.Run("docker", func(t *testing.T) {
		works(t, core.NamedSandbox("docker", map[string]string{"image": testenv.Setting(t, "SANDCASTLE_TEST_IMAGE", needDocker)}))
	})
}

func TestTheToolsExample(t *testing.T) {
	w := newWorld(t)
	example := "SANDCASTLE_PLUGIN_PATH=" + testenv.Bin(t) + " " + built(t, "./examples/tools")
	first := w.sh(example)
	contains(t, first, "error: .env is off limits", "Deleted visits.txt", "1\tvisit")
	reference := first[strings.LastIndex(first, "sbx1_"):]
	contains(t, w.sh(example+" -reference "+reference), "2\tvisit")
	w.sandcastle("sandbox", "rm", reference).done()
}
