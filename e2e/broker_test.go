package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
)

// searchForKey looks wherever an agent could. Its pattern is not the key itself, and
// that it can find one is shown by the placeholder.
const searchForKey = `look() { { env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -rhasD skip "$1" ~ /tmp .; } 2>/dev/null | grep -ac "$1"; }; ` +
	`echo "keys $(look "dummy-key-for-test[s]") placeholders $(look "sandcastle-placeholde[r]" | sed "s/^[1-9].*/some/")" > found; git add found; git commit -qm found`

func TestARealAgentUsesAKeyThatItsSandboxLacks(t *testing.T) {
	t.Parallel()
	for _, agent := range realAgents[:2] {
		t.Run(agent.name, func(t *testing.T) {
			w := newWorld(t)
			if agent.name == "codex" {
				w.withDocker()
			}
			w.write(".sandcastle/.env", agent.key+"="+dummyKey+"\nGEMINI_API_KEY="+dummyKey)
			o := w.runReal(agent, "-key "+dummyKey+" -command '"+searchForKey+"'", merge...).merged(1).done("another agent's: GEMINI_API_KEY")
			equal(t, "what the agent found", w.read("found"), "keys 0 placeholders some\n")
			contains(t, hostsOf(o.Hosts, false), "127.0.0.1:")
			lacks(t, o.stdout+o.stderr, dummyKey)
			w.expect("grep -rl "+dummyKey+" .. || true", "../repo/.sandcastle/.env")
			lacks(t, w.read(o.LogFilePath), "[redacted]")
		})
	}
}

// keyWatcher is an API that rejects every key, and notes what it was sent.
type keyWatcher struct {
	*site
	mu   sync.Mutex
	seen []string
}

func watchKeys(t testing.TB) *keyWatcher {
	k := &keyWatcher{}
	k.site = serve(t, "127.0.0.1", (*httptest.Server).Start, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key") + r.Header.Get("Authorization")
		k.mu.Lock()
		defer k.mu.Unlock()
		k.seen = append(k.seen, r.URL.Path+" "+key)
		http.Error(w, "bad key "+key, http.StatusUnauthorized)
	}))
	return k
}

func (k *keyWatcher) saw() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return strings.Join(k.seen, "\n")
}

func TestOtherVendorsAndTokensGoThroughTheBroker(t *testing.T) {
	t.Parallel()
	const token = "sk-ant-oat01-" + dummyKey
	for _, c := range []struct{ agent, model, key, value, endpoint, want string }{
		{"claude-code", "opus", "CLAUDE_CODE_OAUTH_TOKEN", token, "ANTHROPIC_BASE_URL", "/v1/messages Bearer "},
		{"pi", "claude-opus-4-7", "ANTHROPIC_OAUTH_TOKEN", token, "ANTHROPIC_BASE_URL", "/v1/messages Bearer "},
		{"pi", "groq/llama-3.3-70b-versatile", "GROQ_API_KEY", dummyKey, "GROQ_BASE_URL", "/openai/v1/chat/completions Bearer "},
		{"opencode", "gemini-2.5-pro", "GOOGLE_GENERATIVE_AI_API_KEY", dummyKey, "GOOGLE_GEMINI_BASE_URL", "/v1beta/models/gemini-2.5-pro:streamGenerateContent "},
	} {
		t.Run(c.agent+"/"+c.key, func(t *testing.T) {
			w, api := newWorld(t), watchKeys(t)
			w.env = append(w.env, c.key+"="+c.value)
			agent := realAgents[slices.IndexFunc(realAgents, func(a realAgent) bool { return a.name == c.agent })]
			agent.endpoint = c.endpoint + "=" + api.URL
			w.runReal(agent, "", "--model", c.model, "--retries", "0").failed()
			contains(t, api.saw(), c.want+c.value)
		})
	}
}

// asClaude makes a script the agent claude-code.
func (w *world) asClaude(script string) (path string) {
	w.write("../bin/claude", "#!/bin/sh\ncat >/dev/null\n{ "+script+"\n} >said\n"+`echo '{"type":"result","is_error":false,"result":""}'`)
	return w.path("../bin") + ":/usr/bin:/bin"
}

const callAPI = `curl -s -H "x-api-key: $ANTHROPIC_API_KEY" "$ANTHROPIC_BASE_URL/m"`

func TestOnlyTheAgentGetsAPlaceholderAndNobodyTheKey(t *testing.T) {
	w, api := newWorld(t), watchKeys(t)
	w.env = append(w.env, "PATH="+w.asClaude(`cat /tmp/hook; echo "$OPENAI_API_KEY,$APP_KEY"; `+callAPI))
	w.write(".sandcastle/.env", "ANTHROPIC_API_KEY="+dummyKey+"\nOPENAI_API_KEY=another\nAPP_KEY=app\nANTHROPIC_BASE_URL="+api.URL)
	const show = `echo "$ANTHROPIC_API_KEY$OPENAI_API_KEY." >>/tmp/hook`
	w.write(".sandcastle/config.toml", "hooks.sandbox.on_sandbox_ready = [{command = '"+show+"'}]")
	w.write(".sandcastle/prompt.md", "Go !`"+show+"`")
	for _, mode := range []string{"none", "open"} {
		w.sandcastle("run", "--network-mode", mode).done()
		equal(t, "what the agent saw", w.read("said"), ".\n.\n,app\nbad key [redacted]\n")
	}
	w.sandcastle("run", "--network-mode", "none", "--key-broker=false").done()
	equal(t, "without the broker", w.read("said"), strings.Repeat(dummyKey+"another.\n", 2)+"another,app\nbad key "+dummyKey+"\n")
	equal(t, "what the API saw", api.saw(), strings.TrimSpace(strings.Repeat("/m "+dummyKey+"\n", 3)))

	contains(t, w.run(`echo "$OPENAI_API_KEY" | wc -c`).done().Stdout, "8")
	w.sandcastle("run", "--env", "ANTHROPIC_BASE_URL=localhost:80").exited(1, "ANTHROPIC_BASE_URL", "http://")
}

// The tests' cluster enforces no NetworkPolicy, so it has no mode but open.
func TestAPodUsesAKeyThatItLacks(t *testing.T) {
	w, api := newWorld(t).withKubernetes(), watchKeys(t)
	w.asClaude(`echo "$ANTHROPIC_API_KEY"; git -c http.extraHeader="x-api-key: $ANTHROPIC_API_KEY" ls-remote "$ANTHROPIC_BASE_URL/m"; git add said; git commit -qm said`)
	w.sh("cp -r ../bin .; git add .; git commit -qm agent")
	w.env = append(w.env, "ANTHROPIC_API_KEY="+dummyKey, "ANTHROPIC_BASE_URL="+api.URL)
	w.sandcastle(append([]string{"run", "--json", "--prompt", "p", "--env", "PATH=/sandcastle/workspace/bin:/usr/bin:/bin"}, w.sandbox...)...).merged(1)
	contains(t, w.read("said"), "sandcastle-placeholder-")
	contains(t, api.saw(), "/m/info/refs "+dummyKey)
}

func TestAnAgentsAccessEndsWithItsRun(t *testing.T) {
	w, api := newWorld(t), greeter(t, proxied)
	w.asClaude(`echo "$ANTHROPIC_API_KEY $ANTHROPIC_BASE_URL" >/tmp/kept; curl -s ` + api.URL + "; " + callAPI)
	w.write(".sandcastle/.env", "ANTHROPIC_API_KEY="+dummyKey+"\nANTHROPIC_BASE_URL="+api.URL)
	s, err := core.CreateSandbox(t.Context(), core.SandboxOptions{
		Dir: w.repo, Branch: "x", NetworkMode: core.NetworkNone, Env: map[string]string{"PATH": "/tools:/usr/bin:/bin"},
		Sandbox: core.NamedSandbox("native", map[string]string{"mounts": `[{"host": "` + w.path("../bin") + `", "sandbox": "/tools", "readonly": true}]`}),
	})
	must(t, err)
	defer s.Close(t.Context())
	var placeholders []string
	for range 2 {
		o := w.returned(s.Run(t.Context(), core.RunOptions{Prompt: "p"})).done()
		equal(t, "the run's hosts", fmt.Sprint(o.Hosts[0].Address, o.Hosts[0].Count), api.address+"2")
		placeholders = append(placeholders, w.exec(s, "cut -d' ' -f1 /tmp/kept"))
		after := w.exec(s, `cat said; echo "[$ANTHROPIC_API_KEY]"; curl -s `+api.URL+`; read ANTHROPIC_API_KEY ANTHROPIC_BASE_URL </tmp/kept; `+callAPI+` || echo dead`)
		contains(t, after, "hello\nhello\n[]\nSandcastle refused", "dead")
	}
	equal(t, "two runs share a placeholder", placeholders[0] == placeholders[1], false)
	life, err := s.Close(t.Context())
	must(t, err)
	equal(t, "the sandbox's own refusals", hostsOf(life.Hosts, true), api.address)
}

// Core lists these variables, so as to know them before it knows the agent.
func TestEveryAgentsKeysAndEndpointsAreGuardedInAKeptSandbox(t *testing.T) {
	w := newWorld(t)
	keys, endpoints := map[string]string{"APP_KEY": dummyKey}, []string{}
	for _, plugin := range pluginhost.Survey(t.Context(), pluginhost.PlaceOf(w.repo)) {
		for _, provider := range plugin.Providers {
			for _, variable := range provider.Description.GetAgent().GetEnv() {
				if shipped := !strings.HasPrefix(plugin.Path, os.Getenv("HOME")); shipped && variable.GetSecret() {
					keys[variable.GetName()] = dummyKey
				} else if shipped && variable.GetEndpoint() {
					endpoints = append(endpoints, variable.GetName()+"=")
				}
			}
			provider.Close()
		}
	}
	contains(t, strings.Join(endpoints, " "), "ANTHROPIC_BASE_URL")
	s := w.createSandbox(core.SandboxOptions{Branch: "x", Env: keys})
	equal(t, "the keys in the sandbox", strings.TrimSpace(w.exec(s, "env | grep "+dummyKey)), "APP_KEY="+dummyKey)
	w.configure("[env]\n" + strings.Join(slices.Compact(slices.Sorted(slices.Values(endpoints))), "'http://a.test'\n") + "'http://a.test'")
	config, err := core.LoadConfig(w.repo)
	must(t, err)
	options, err := config.Options("")
	must(t, err)
	options.Branch = "y"
	_, err = core.CreateSandbox(t.Context(), options.ForSandbox())
	contains(t, fmt.Sprint(err), endpoints...)
}
