package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	script "github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/agents"
)

// hostModel is a scripted model on the host's loopback, for the built-in agent.
type hostModel struct {
	url string

	mu       sync.Mutex
	reply    func(script.Request) script.Reply
	requests []script.Request
}

var finished = script.Say("Done. " + core.DefaultCompletionSignal)

func (w *world) serveModel(replies ...script.Reply) *hostModel {
	m := new(hostModel).says(replies...)
	dialogue := &script.Dialogue{Key: dummyKey, Reply: func(request script.Request) script.Reply {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.requests = append(m.requests, request)
		return m.reply(request)
	}}
	server := httptest.NewServer(dialogue)
	w.t.Cleanup(func() {
		server.Close()
		equal(w.t, "the malformed requests", strings.Join(dialogue.Refusals(), "\n"), "")
	})
	m.url = server.URL
	w.env = append(w.env, "LLM_BASE_URL="+m.url, "LLM_MODEL=scripted", "LLM_API_KEY="+dummyKey)
	return m
}

func (m *hostModel) says(replies ...script.Reply) *hostModel {
	return m.answers(script.InOrder(replies...))
}

func (m *hostModel) answers(reply func(script.Request) script.Reply) *hostModel {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reply = reply
	return m
}

func (m *hostModel) last() script.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests[len(m.requests)-1]
}

// told is all that the user's side said in the last request.
func (m *hostModel) told() string {
	var all []string
	for _, message := range m.last().Messages {
		for _, result := range message.Results {
			all = append(all, result.Text)
		}
		if !message.FromModel {
			all = append(all, message.Words)
		}
	}
	return strings.Join(all, "\n")
}

func (w *world) startBuiltin(prompt string, flags ...string) *process {
	w.t.Helper()
	return w.launch("", slices.Concat([]string{"run", "--json", "--agent", "builtin", "--network-mode", "none", "--prompt", prompt}, w.sandbox, flags)...)
}

func (w *world) runBuiltin(prompt string, flags ...string) *outcome {
	w.t.Helper()
	return w.startBuiltin(prompt, flags...).wait()
}

func TestTheBuiltinAgentFixesAFailingTestWithNoNetwork(t *testing.T) {
	t.Parallel()
	for _, sandbox := range []string{"native", "docker"} {
		for protocol, header := range map[string]string{"anthropic": "X-Api-Key", "openai": "Authorization"} {
			t.Run(sandbox+"/"+protocol, func(t *testing.T) {
				w := newWorld(t)
				if sandbox == "docker" {
					w.withDocker()
				}
				w.write("add.sh", "echo $(($1 - $2))\n")
				w.write("test.sh", `[ "$(sh add.sh 2 3)" = 5 ] || { echo FAIL; exit 1; }; echo PASS`)
				w.sh("git add .; git commit -qm sums")
				m := w.serveModel(
					script.Run("sh test.sh"), script.Use("read_file", `{"path":"add.sh"}`),
					script.Use("edit_file", `{"path":"add.sh","old_string":" - ","new_string":" + "}`),
					script.Run("sh test.sh && git commit -qam 'Add, not subtract'"),
					script.Run("env"), finished)

				o := w.runBuiltin("Fix the failing test.", "--check", "sh test.sh", "--agent-opt", "protocol="+protocol).merged(1).done("tool edit_file: add.sh")
				w.expect("sh test.sh; git log -1 --format=%s", "PASS\nAdd, not subtract")
				contains(t, m.told(), "FAIL", "$1 - $2", "PASS", "SANDCASTLE_RUN_ID")
				lacks(t, m.told(), "LLM_", dummyKey)
				contains(t, m.last().Header.Get(header), dummyKey)
				equal(t, "the signal", o.CompletionSignal, core.DefaultCompletionSignal)
				equal(t, "the output tokens", o.Usage().OutputTokens, 6*script.OutputTokens)
				equal(t, "tokens came from the cache", o.Usage().CacheReadTokens > 0, true)
				w.expect("grep -rl "+dummyKey+" . || true", "")
				w.expectTidy("main")
			})
		}
	}
}

func TestTheBuiltinAgentResumesAndForksASession(t *testing.T) {
	w := newWorld(t)
	m := w.serveModel(script.Run("seq 20000"), finished)
	id := w.runBuiltin("The word is xyzzy.").done().Iterations[0].SessionID
	_, note, _ := strings.Cut(m.told(), "read_result with id ")

	m.says(script.Use("read_result", `{"id":`+strings.Fields(note)[0]+`,"offset":48000}`), finished)
	fork := w.runBuiltin("Only the fork knows plugh.", "--resume-session", id, "--fork-session", "--branch", "x", "--agent-opt", "protocol=anthropic").done().Iterations[0].SessionID
	contains(t, m.told(), "xyzzy", "\n10000\n")
	equal(t, "the fork has its own id", fork != id && fork != "", true)

	equal(t, "the resumed session", w.runBuiltin("Which word?", "--resume-session", id).done().Iterations[0].SessionID, id)
	contains(t, m.told(), "xyzzy")
	lacks(t, m.told(), "plugh")
	w.runBuiltin("And here?", "--resume-session", fork).done()
	contains(t, m.told(), "xyzzy", "plugh")
	lacks(t, m.told(), "Which word?")
}

func TestTheBuiltinAgentGoesOnAfterAnInterruptedCall(t *testing.T) {
	w := newWorld(t)
	m := w.serveModel(script.Run("rm -r ~/.local"), script.Run("touch started; sleep 600"), finished)
	p := w.startBuiltin("The word is xyzzy.")
	w.eventually("the command to start", func() bool { return w.exists("started") })
	id := p.signal(syscall.SIGINT).wait().exited(130).Iterations[0].SessionID
	w.expectNothingRunning()
	w.runBuiltin("Go on.", "--resume-session", id).done()
	contains(t, m.told(), "xyzzy", "stopped while this call ran")
}

func TestTheBuiltinAgentsFailuresAndLimits(t *testing.T) {
	w := newWorld(t)
	m := w.serveModel(script.Run("true"))
	w.runBuiltin("Go.", "--agent-opt", "max_steps=2").failed("raise max_steps")
	equal(t, "the status", w.runBuiltin("Go.", "--max-tokens", "5000").exited(1).Status, core.StatusLimited)
	w.runBuiltin("Go.", "--agent-opt", "disable=[\"spil\"]").refused("spill")
	lacks(t, w.runBuiltin("Go.", "--env", "LLM_API_KEY=another-dummy-key").failed("refused the key", "LLM_API_KEY").stderr, "retry", "another-dummy-key")

	m.says(script.Reply{Status: http.StatusTooManyRequests, Body: "{}", Header: http.Header{"Retry-After": {"7200"}}})
	equal(t, "the status at a long limit", w.runBuiltin("Go.", "--timeout", "1h").exited(1).Status, core.StatusLimited)

	m.says(script.Reply{Status: http.StatusServiceUnavailable, Body: "busy"}, finished)
	w.runBuiltin("Go.", "--agent-opt", "model_retries=0").done("retry 1 of 3", "busy")
}

func TestARepositoryCannotAimTheBuiltinAgentsKeyUntrusted(t *testing.T) {
	w := newWorld(t)
	m := w.serveModel(finished)
	for _, config := range []string{"base_url = %q", "env = { LLM_BASE_URL = %q }"} {
		w.write(".sandcastle/config.toml", fmt.Sprintf("[agent]\nname = 'builtin'\n"+config, m.url+"/v1"))
		w.sandcastle("run", "--network-mode", "none", "--prompt", "Go.").refused("trust")
	}
	equal(t, "the requests", len(m.requests), 0)
}

func TestTheBuiltinAgentFromGoGivesTypedOutputUnderItsRules(t *testing.T) {
	w := newWorld(t)
	m := w.serveModel(script.Run("touch f"), script.Run("rm a.txt"), script.Say(`<plan>{"hours":"two"}</plan>`), script.Say(`<plan>{"hours":2}</plan>`))
	var plan struct {
		Hours int `json:"hours"`
	}
	_, err := core.Run(t.Context(), core.RunOptions{
		Dir: w.repo, NetworkMode: core.NetworkNone, Prompt: "Answer in <plan>.", OutputTag: "plan", Output: core.Into(&plan), OutputRetries: 1,
		Agent: agents.Builtin(
			agents.BaseURL(m.url), agents.Protocol("anthropic"), agents.Model("chosen"), agents.Env(map[string]string{"LLM_API_KEY": dummyKey}),
			agents.ContextWindow(50_000), agents.Instructions("Be brief."), agents.OnlyTools("bash"),
			agents.Allow(agents.Rule{Tool: "bash"}), agents.Ask(agents.Rule{Command: "touch"}), agents.Deny(agents.Rule{Path: "a.txt"})),
	})
	must(t, err)
	equal(t, "the hours", plan.Hours, 2)
	equal(t, "the model and its tools", fmt.Sprint(m.last().Model, m.last().Tools), "chosen[bash read_result]")
	contains(t, m.last().System, "Be brief.")
	contains(t, m.told(), "nobody is there to approve it", `the rule with path "a.txt"`)
	w.expect("ls", "a.txt")
}

func TestAChatWithTheBuiltinAgent(t *testing.T) {
	w := newWorld(t)
	commit := script.Run("echo x >> f; git add f; git commit -qm f")
	m := w.serveModel(
		script.Use("ask_user", `{"question":"Which colour?","choices":["red","blue"]}`), script.Run("rm a.txt"), commit, script.Say("Once."),
		script.Use("edit_file", `{"path":"f","old_string":"x\n","new_string":"y\nz\n"}`), commit, script.Say("Twice."))
	s := w.onScreen(w.program(), "interactive", "--agent", "builtin", "--network-mode", "none", "--branch", "x")
	s.shows("Type a message for builtin").press("Paint \\\rit.\r")
	s.shows("Which colour?", "- blue").press("green\r")
	s.shows("rm a.txt", "[yes / no / always]").press("n\r")
	s.shows("git commit -qm f\r\nRun this?").press("maybe\ra\r")
	s.shows("Once.").press("Again.\r")
	s.shows("- x\r\n+ y\r\n+ z\r\nAllow edit_file f?").press("yes\r")
	s.shows("Twice.").press("\x04").exits(0)
	lacks(t, s.shown.String(), "iteration 2 of")
	equal(t, "the lines that name the session", strings.Count(s.shown.String(), " session "), 1)

	contains(t, m.told(), "Paint \nit.", "green", "the user declined", "Again.")
	w.expect("git show x:f x:a.txt", "y\nz\nx\na")
	w.expectTidy("main", "x")
}

func TestAChatOutlivesAReplyThatFailsOrIsStopped(t *testing.T) {
	w := newWorld(t)
	m := w.serveModel(script.Reply{Status: http.StatusBadRequest, Body: "not today"}, script.Run("touch f \x1b[2J"),
		script.Run("git commit -qm kept --allow-empty; touch started; sleep 600"), script.Say("Still here."))
	s := w.onScreen(w.program(), "interactive", "--agent", "builtin", "--sandbox", "none", "--prompt", "The word is xyzzy.")
	after := func(times int, text, prompt string) *screen {
		w.eventually("a prompt after "+text, func() bool {
			shown := s.shown.String()
			return strings.Count(shown, text) == times && strings.HasSuffix(shown, prompt)
		})
		return s
	}
	after(1, "not today", ">").press("Try again.\r")
	after(1, "Run this?", "] ?").press("\x03")
	after(1, "stopped this reply", ">").press("Something else.\r")
	after(2, "Run this?", "] ?").press("y\r")
	w.eventually("the command to start", func() bool { return w.exists("started") })
	s.press("\x03")
	after(2, "stopped this reply", ">").press("And now?\r")
	after(1, "Still here.", ">").press("\x03").exits(130)
	lacks(t, s.shown.String(), "\x1b[2J", "tool failed")
	contains(t, m.told(), "xyzzy", "stopped before this call ran", "stopped while this call ran", "And now?")
	w.expect("git log -1 --format=%s; rm started; ls", "kept\na.txt")
	w.expectNothingRunning()
	w.expectTidy("main")
}

func TestTheBuiltinAgentWithNoKeyIsRefusedBeforeAnythingIsMade(t *testing.T) {
	w := newWorld(t)
	w.runBuiltin("Go.", "--branch", "x").refused("has no key", "LLM_API_KEY", "LLM_BASE_URL")
	w.expectTidy("main")
}

func TestDoctorKnowsThatAnEndpointMayTakeNoKey(t *testing.T) {
	w := newWorld(t)
	w.write(".sandcastle/config.toml", "[agent]\nname = 'builtin'")
	contains(t, w.sandcastle("doctor").exited(1).stdout, "FAIL agent builtin", "set LLM_API_KEY")
	w.serveModel(finished)
	w.env = append(w.env, "LLM_API_KEY=")
	contains(t, w.sandcastle("doctor").done().stdout, "no key for the endpoint in LLM_BASE_URL")
}

func TestTheBuiltinExample(t *testing.T) {
	w := newWorld(t)
	m := w.serveModel(script.Use("orders", `{"month":"March"}`), script.Run("echo $((1250+830))"), script.Use("final_answer", `{"totalCents":2080}`))
	w.env = append(w.env, "SANDCASTLE_PLUGIN_PATH="+testenv.Bin(t))
	contains(t, w.sh(built(t, "./examples/builtin")), `orders {"month":"March"}`, "March: $20.80")
	contains(t, m.told(), "1,1250", "2080")
	w.expectNothingRunning()
}
