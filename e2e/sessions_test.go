package e2e

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/plugins/agents"
)

func claudeWorld(t *testing.T) *world {
	w := newWorld(t)
	w.env = append(w.env, "ANTHROPIC_API_KEY="+dummyKey)
	return w
}

func TestASessionGoesToTheHostsClaudeAndBack(t *testing.T) {
	w := claudeWorld(t)
	id := w.runReal(claudeCode, "", "--branch", "x", "--prompt", "The word is xyzzy.").done("--resume-session").Iterations[0].SessionID
	contains(t, w.runOffline("-expect xyzzy", "echo 'And plugh.' | claude --print --resume "+id), "Remembered.")

	before := w.sh("cat ../.claude/projects/*/" + id + ".jsonl")
	fork := w.runReal(claudeCode, "-expect plugh", "--fork-session", id).done()
	contains(t, fork.Stdout, "Remembered.")
	equal(t, "the fork has the same id", fork.Iterations[0].SessionID == id, false)
	equal(t, "the original is unchanged", w.sh("cat ../.claude/projects/*/"+id+".jsonl") == before, true)
}

func TestAFailedRunsSessionIsCaptured(t *testing.T) {
	w := claudeWorld(t)
	failed := w.runReal(claudeCode, "-fail 400 -keep-failing", "--prompt", "The word is xyzzy.").failed()
	contains(t, w.runReal(claudeCode, "-expect xyzzy", "--resume-session", failed.Iterations[0].SessionID).done().Stdout, "Remembered.")
}

func TestOutputRetriesContinueTheSession(t *testing.T) {
	w := claudeWorld(t)
	o := w.runReal(claudeCode, "", "--prompt", "Answer xyzzy in <r>.", "--output-tag", "r", "--output-retries", "1").failed("no usable <r>")
	w.expect("ls ../.claude/projects/*", o.Iterations[0].SessionID+".jsonl")
	w.expect(`grep '"type":"user"' `+o.Iterations[0].SessionFilePath+" | grep -c xyzzy", "1")
	w.expect(`grep -c '"type":"user"' `+o.Iterations[0].SessionFilePath, "2")
}

func TestAnAgentCannotOverwriteTheUsersOwnSession(t *testing.T) {
	w := newWorld(t)
	const id = "11111111-2222-3333-4444-555555555555"
	w.write("../.claude/projects/mine/"+id+".jsonl", "the user's\n")
	w.write("../bin/claude", `#!/bin/sh
		mkdir -p ~/.claude/projects/p; echo planted > ~/.claude/projects/p/`+id+`.jsonl
		echo '{"type":"system","subtype":"init","session_id":"`+id+`"}'; echo '{"type":"result","result":"done"}'`)
	w.env = append(w.env, "PATH="+w.path("../bin")+":/usr/bin:/bin")
	for range 2 {
		w.sandcastle("run", "--prompt", "p", "--network-mode", "none").done("was not captured")
	}
	w.expect("cat ../.claude/projects/*/*", "the user's")
}

func TestWhatResumingRefuses(t *testing.T) {
	w := newWorld(t)
	resume := func(flags ...string) *outcome {
		return w.sandcastle(append([]string{"run", "--prompt", "p"}, flags...)...)
	}
	resume("--resume-session", "absent").refused("no such session")
	resume("--resume-session", "../x").refused("not a session's id")
	resume("--resume-session", "a", "--max-iterations", "2").refused("one iteration")
	resume("--fork-session").refused("--resume-session")
	w.run("true", "--resume-session", "a").refused("has no sessions")
	w.expect("ls -A", ".git\na.txt")
}

func TestSessionsMoveBetweenStores(t *testing.T) {
	w := newWorld(t)
	ctx, agent := t.Context(), agents.ClaudeCode()
	const id, session = "11111111-2222-3333-4444-555555555555", "{\"type\":\"user\"}\n"
	w.sh("git clone -q . ../other")
	here, err := core.HostSessions(ctx, w.repo, agent)
	must(t, err)
	there, err := core.HostSessions(ctx, filepath.Join(w.home, "other"), agent)
	must(t, err)
	inside := w.createSandbox(core.SandboxOptions{Branch: "x"}).Sessions(agent)

	for _, empty := range []core.SessionStore{here, inside} {
		equal(t, "a missing session is ErrNoSession", errors.Is(core.TransferSession(ctx, id, empty, there), core.ErrNoSession), true)
	}
	must(t, here.WriteSession(ctx, id, strings.NewReader(session)))
	must(t, core.TransferSession(ctx, id, here, inside))
	must(t, core.TransferSession(ctx, id, inside, there))
	var got strings.Builder
	must(t, there.ReadSession(ctx, id, &got))
	ids, err := there.List()
	must(t, err)
	equal(t, "the other repository's store", strings.Join(ids, " ")+" "+got.String(), id+" "+session)
}

func TestALoginIsOptInAndGoesWithItsRun(t *testing.T) {
	w := newWorld(t)
	const token = "dummy-access-token"
	w.write("../.claude/.credentials.json", `{"claudeAiOauth": {"accessToken": "`+token+`", "refreshToken": "dummy-refresh", "expiresAt": 99999999999999,
		"scopes": ["user:inference"]}, "mcpOAuth": {"other": "dummy-other"}}`)
	show := "-command 'cat ~/.claude/.credentials.json'"
	w.runReal(claudeCode, show).failed("ANTHROPIC_API_KEY")
	log := w.read(w.runReal(claudeCode, show, "--agent-opt", "login=true").done().LogFilePath)
	contains(t, log, "[redacted]")
	lacks(t, log, token, "dummy-other", "dummy-refresh")

	w.write(".sandcastle/config.toml", "agent.login = true")
	w.sandcastle("run", "--prompt", "p").refused("login", "sandcastle trust")
}

func TestTurnsAddedOnTheHostMeanwhileAreKeptBesideTheRuns(t *testing.T) {
	w := newWorld(t)
	const id = "11111111-2222-3333-4444-555555555555"
	w.write("../.claude/projects/mine/"+id+".jsonl", "first\n")
	w.write("../bin/claude", "#!/bin/sh\n"+prelude+`echo '{"type":"system","subtype":"init","session_id":"`+id+`"}'
		for session in ~/.claude/projects/*/*.jsonl; do echo sandbox >> $session; done
		touch waiting; PAUSE >/dev/null; echo '{"type":"result","result":"done"}'`)
	w.env = append(w.env, "PATH="+w.path("../bin")+":/usr/bin:/bin")
	p := w.launch("", "run", "--prompt", "p", "--network-mode", "none", "--resume-session", id)
	w.eventually("the agent to start", func() bool { return w.exists("waiting") })
	w.sh("echo host >> ../.claude/projects/mine/" + id + ".jsonl")
	p.goOnIn(w.repo).wait().done("this run's are in")
	w.expect("cat ../.claude/projects/*/* .git/sandcastle/sessions/1/*/*~*", "first\nhost\nfirst\nsandbox")
}

func TestMovingASessionShowsTheSandboxNoKey(t *testing.T) {
	w := newWorld(t)
	const id = "11111111-2222-3333-4444-555555555555"
	s := w.createSandbox(core.SandboxOptions{Branch: "x", Env: map[string]string{"ANTHROPIC_API_KEY": dummyKey, "PATH": "/tmp/bin:/usr/bin:/bin"}})
	w.exec(s, `mkdir /tmp/bin && printf '#!/bin/sh\nenv >>/tmp/seen; exec /bin/cat "$@"\n' >/tmp/bin/cat && chmod +x /tmp/bin/cat`)
	inside := s.Sessions(agents.ClaudeCode())
	must(t, inside.WriteSession(t.Context(), id, strings.NewReader("{}\n")))
	must(t, inside.ReadSession(t.Context(), id, new(strings.Builder)))
	seen := w.exec(s, "grep = /tmp/seen")
	contains(t, seen, "PATH=/tmp/bin")
	lacks(t, seen, dummyKey)
}
