package builtin_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	script "github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/hostbox"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

func (r *rig) storeInFolder() (dir string) {
	dir = r.t.TempDir()
	r.Storage = builtin.DirStorage(dir)
	return dir
}

func TestSessionsAreListedResumedClearedAndDeleted(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		dir := r.storeInFolder()
		r.Tools = []tools.Tool{echo}
		first := r.says(script.Reply{Thinking: "Hm.", Calls: script.Use("echo", `{"text":"<&>","times":20000}`).Calls}, script.Say("Noted.")).session()
		r.send(first, "The word\nis xyzzy.")
		before := r.lastRequest()
		other := r.session()

		agent := r.agent()
		listed, err := agent.Sessions(t.Context())
		must(t, err)
		equal(t, "the sessions", fmt.Sprint(len(listed), listed[0].ID, listed[1].ID, listed[1].Title), fmt.Sprint(2, other.ID(), first.ID(), "The word is xyzzy."))

		resumed, err := agent.Resume(t.Context(), first.ID())
		must(t, err)
		r.send(resumed, "Which word?")
		equal(t, "the cached part of a resumed session", r.lastRequest().Cached, before.Tokens)
		_, err = first.Send(t.Context(), "And from the first agent?")
		refused(t, err, "another process has changed")

		must(t, resumed.Clear(t.Context()))
		r.send(r.resume(first.ID()), "Afresh.")
		equal(t, "the messages after a clear", len(r.lastRequest().Messages), 1)

		must(t, agent.DeleteSession(t.Context(), first.ID()))
		left, _ := filepath.Glob(dir + "/*")
		equal(t, "the files", fmt.Sprint(left), fmt.Sprintf("[%s/%s.jsonl]", dir, other.ID()))
		_, err = resumed.Send(t.Context(), "Gone?")
		is(t, err, builtin.ErrClosed)
		for _, id := range []string{first.ID(), "../" + other.ID(), ""} {
			_, err = agent.Resume(t.Context(), id)
			is(t, err, builtin.ErrNoSession)
			is(t, agent.DeleteSession(t.Context(), id), builtin.ErrNoSession)
		}
	})
}

func TestAProcessThatIsKilledInAToolCall(t *testing.T) {
	dir := os.Getenv("SESSIONS")
	if dir != "" {
		die := plainTool("die", func(context.Context) (string, error) {
			must(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
			select {}
		})
		t.Fatal(drain(t.Context(), builtin.Options{Storage: builtin.DirStorage(dir), Tools: []tools.Tool{echo, die}}))
	}
	self := t.Name()
	onEachProtocol(t, func(t *testing.T, r *rig) {
		calls := together(script.Use("echo", `{"text":"first"}`), script.Use("die", "{}"), script.Use("echo", `{"text":"last"}`))
		r.says(calls, script.Say("Done."))
		doomed := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+self+"$")
		path := map[builtin.Protocol]string{builtin.Anthropic: "/v1/messages", builtin.OpenAI: "/v1"}[r.Model.Protocol]
		doomed.Env = []string{"SESSIONS=" + r.storeInFolder(), "LLM_MODEL=scripted", "LLM_API_KEY=" + dummyKey, "LLM_BASE_URL=" + r.Model.BaseURL + path}
		refused(t, doomed.Run(), "killed")

		listed, err := r.agent().Sessions(t.Context())
		must(t, err)
		r.send(r.resume(listed[0].ID), "Go on.")
		results := r.results()
		equal(t, "the result before", results[0].Text, "first")
		contains(t, results[1].Text, "may have done all, some or none")
		contains(t, results[2].Text, "before this call ran")
	})
}

func TestACancelledTurnLeavesASessionThatGoesOn(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithCancel(t.Context())
		r.Tools = []tools.Tool{plainTool("stop", func(ctx context.Context) (string, error) { cancel(); return "", ctx.Err() })}
		session := r.says(script.Use("stop", "{}"), script.Say("Done.")).session()
		_, err := session.Send(ctx, "Go.")
		is(t, err, context.Canceled)
		r.send(session, "Go on.")
		contains(t, r.results()[0].Text, "stopped while this call ran")
	})
}

func TestAStoredSessionThatWasCutOrEdited(t *testing.T) {
	r := newRig(t, builtin.Anthropic)
	dir := r.storeInFolder()
	r.Tools = []tools.Tool{echo}
	session := r.says(script.Use("echo", `{"text":"é"}`), script.Say("Done.")).session()
	r.send(session, "The word is xyzzy.")
	file := filepath.Join(dir, session.ID()+".jsonl")
	stored, err := os.ReadFile(file)
	must(t, err)
	whole := string(stored)

	usable := []string{"\uFEFF" + whole, strings.ReplaceAll(whole, "\n", "\r\n"), whole + "\n\n"}
	lines := strings.SplitAfter(whole, "\n")
	for i := 2; i < len(lines)-1; i++ {
		start := strings.Join(lines[:i], "")
		usable = append(usable, start, start+lines[i][:len(lines[i])/2], start+strings.TrimSpace(lines[i]))
	}
	for _, content := range usable {
		must(t, os.WriteFile(file, []byte(content), 0o600))
		r.send(r.resume(session.ID()), "Go on.")
		contains(t, string(r.lastRequest().Body), "xyzzy")
		r.resume(session.ID())
	}

	for says, content := range map[string]string{
		"is of version 2":    strings.Replace(whole, `"version":1`, `"version":2`, 1),
		"line 2 is damaged":  lines[0] + "oops\n" + lines[2],
		"damaged at event 2": lines[0] + lines[2],
	} {
		must(t, os.WriteFile(file, []byte(content), 0o600))
		_, err := r.agent().Resume(t.Context(), session.ID())
		refused(t, err, says)
	}
}

// fullStorage takes no event of one kind.
type fullStorage struct {
	builtin.Storage
	at builtin.Kind
}

func (s fullStorage) Append(ctx context.Context, id string, events []builtin.Event) error {
	if events[len(events)-1].Kind == s.at {
		return errors.New("no space left")
	}
	return s.Storage.Append(ctx, id, events)
}

type sinkFunc func(builtin.Event) error

func (write sinkFunc) WriteEvent(event builtin.Event) error { return write(event) }

func TestNoToolRunsUnrecorded(t *testing.T) {
	r := newRig(t, builtin.OpenAI)
	r.Tools = []tools.Tool{plainTool("act", func(context.Context) (string, error) { t.Error("the tool ran"); return "", nil })}
	r.Storage = fullStorage{builtin.DirStorage(t.TempDir()), builtin.KindToolCall}
	r.says(script.Use("act", "{}")).fails("could not be stored", "no space left")

	r.Storage, r.Audit = nil, sinkFunc(func(builtin.Event) error { return errors.New("the audit is down") })
	r.fails("the audit is down")
}

func TestAChainShowsEachChange(t *testing.T) {
	r := newRig(t, builtin.OpenAI)
	var log bytes.Buffer
	head := ""
	for range 2 {
		chain := builtin.NewChain(&log, head)
		r.Sinks = []builtin.Sink{chain}
		r.says(script.Say("<Done>")).run()
		var err error
		head, err = builtin.VerifyChain(bytes.NewReader(log.Bytes()))
		must(t, err)
		equal(t, "the head", head, chain.Head())
	}
	lines := strings.SplitAfter(log.String(), "\n")
	for says, changed := range map[string]string{
		"at line 1":    strings.Join(lines[1:], ""),
		"at line 2":    strings.Replace(log.String(), "Do the task", "Do nothing", 1),
		"at line 3":    lines[0] + lines[1] + lines[3] + lines[2],
		"of version 2": strings.Replace(log.String(), `"version":1`, `"version":2`, 1),
	} {
		_, err := builtin.VerifyChain(strings.NewReader(changed))
		refused(t, err, says)
	}
}

func TestASubscriberCanStop(t *testing.T) {
	r := newRig(t, builtin.OpenAI)
	agent, prompts := r.agent(), ""
	stop := agent.Subscribe(func(event builtin.Event) {
		if event.Kind == builtin.KindPrompt {
			prompts += event.Text
		}
	})
	session, err := agent.NewSession(t.Context())
	must(t, err)
	r.send(session, "one")
	stop()
	r.send(session, "two")
	equal(t, "what it heard", prompts, "one")

	must(t, agent.Close())
	_, err = agent.NewSession(t.Context())
	is(t, err, builtin.ErrClosed)
}

func TestRestoreTakesBackTheConversationAndTheFiles(t *testing.T) {
	r := newRig(t, builtin.Anthropic)
	box := hostbox.New(t)
	r.Sandbox = box
	r.storeInFolder()
	session := r.session()
	for _, word := range []string{"apple", "pear"} {
		r.says(script.Run("echo "+word+" > fruit; touch "+word), script.Say("Done.")).send(session, "Write "+word+".")
	}
	made, err := session.Checkpoints(t.Context())
	must(t, err)
	equal(t, "the second checkpoint", fmt.Sprint(len(made), made[1].Reason, made[1].Turn, made[1].Summary), fmt.Sprint(2, checkpoint.BeforeTurn, 2, "Write pear."))

	undo, err := session.Restore(t.Context(), made[1].ID)
	must(t, err)
	box.Expect("ls; cat fruit", "apple\nfruit\napple")
	r.send(session, "Which?")
	contains(t, string(r.lastRequest().Body), "apple")
	lacks(t, string(r.lastRequest().Body), "Write pear")

	session = r.resume(session.ID())
	_, err = session.Restore(t.Context(), undo.ID)
	must(t, err)
	box.Expect("cat fruit", "pear")
	r.send(r.resume(session.ID()), "And now?")
	contains(t, string(r.lastRequest().Body), "Write pear")
	lacks(t, string(r.lastRequest().Body), "Which?")

	_, err = session.Restore(t.Context(), "nothing")
	refused(t, err, `no checkpoint "nothing"`)
}

func TestCheckpointsAreMadeWhenTheOptionsSay(t *testing.T) {
	r := newRig(t, builtin.OpenAI)
	box := hostbox.New(t)
	r.Sandbox, r.Checkpoints = box, []checkpoint.Reason{checkpoint.BeforeTool, checkpoint.AfterTurn}
	session := r.says(script.Use("list", "{}"), script.Run("touch f"), script.Say("Done.")).session()
	r.send(session, "Go.")
	_, err := session.Checkpoint(t.Context(), "mine")
	must(t, err)
	made, err := session.Checkpoints(t.Context())
	must(t, err)
	equal(t, "the reasons", fmt.Sprintln(len(made), made[0].Reason, made[1].Reason, made[2].Reason), "3 before-tool after-turn manual\n")

	_, err = session.Restore(t.Context(), made[0].ID)
	must(t, err)
	box.Expect("ls", "")
	r.send(session, "Go on.")
	contains(t, r.results()[1].Text, "before this call ran")
	_, err = session.Restore(t.Context(), "mine")
	must(t, err)
	box.Expect("ls", "f")

	r.Disable = []builtin.Feature{builtin.FeatureCheckpoints}
	before := len(r.heard(builtin.KindCheckpoint))
	r.run()
	equal(t, "the checkpoints when they are off", len(r.heard(builtin.KindCheckpoint)), before)
	_, err = r.session().Checkpoint(t.Context(), "")
	refused(t, err, "no checkpoints")
}
