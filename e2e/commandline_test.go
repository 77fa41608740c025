package e2e

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestVersionAnswersInJSON(t *testing.T) {
	w := newWorld(t)
	var answer struct{ Version string }
	must(t, json.Unmarshal([]byte(w.sandcastle("version", "--json").done().stdout), &answer))
	equal(t, "the version", "sandcastle "+answer.Version+"\n", w.sandcastle("--version").done().stdout)
}

func TestReopeningAnswersInJSON(t *testing.T) {
	w := newWorld(t)
	w.write(".sandcastle/tasks/a.md", "# A")
	w.work("C a").done()
	var answer struct {
		Reopened []string
		Error    string
	}
	must(t, json.Unmarshal([]byte(w.sandcastle("tasks", "reopen", "--json", "a", "b").exited(2).stdout), &answer))
	equal(t, "what was reopened", strings.Join(answer.Reopened, " "), "a")
	contains(t, answer.Error, `no task "b"`)
}

func TestALimitAtATerminalIsSaidToBeIgnored(t *testing.T) {
	newWorld(t).launch("true", "shell", "--max-cost", "1").wait().done("--max-cost is ignored")
}

func TestTheSuggestedMergeAsksForTheSecretsAgain(t *testing.T) {
	newWorld(t).run("C f", "--check", "false", "--secret", "WORD=echo not-to-be-shown").exited(3, "repeat your --agent-opt and --secret")
}

func TestTheBridgeGetsNoPowerThatCameAfterTrust(t *testing.T) {
	t.Parallel()
	m := newBigMachine(t)
	m.env = append(m.env, "PRIVATE=the host's own")
	c := m.serve(nil).connect()
	c.ok("session.create", `"sandboxId": "before"`)
	m.write(".sandcastle/.env", "PRIVATE=")
	m.sh("git add -f .sandcastle/.env; git commit -qm asking")
	c.fails("session.create", `"sandboxId": "after"`, "invalid", "PRIVATE", "sandcastle trust")
}

func TestATimeMayBeInDaysAnywhere(t *testing.T) {
	w := newWorld(t)
	w.configure("timeout = '2d'")
	w.run("true", "--idle-timeout", "1d12h").done()
	w.script(`e = create_sandbox(branch="x").exec("true", timeout="1d")` + "\nprint(e.exit_code, e.stdout_cut, e.stderr_cut)")
	w.startPipeline().wait().done().printed("0 False False")
}
