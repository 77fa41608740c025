package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/shellword"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// Every shell command of the manual is typed, as it is written, by its page's entry in
// readings, unless one of these exemptions says why not.
type exemption struct{ page, command, reason string }

var exemptions = []exemption{
	{"", `^make (demo|test|build)\b|scripts/|\bgo test `, "it builds or tests Sandcastle itself, as .ci/run does"},
	{"contributing", "", "it builds, tests or changes the source"},
	{"README|docs/install.md", `^make (un)?install |^go install |sandcastle_VERSION_`, "e2e/install installs in each of these ways"},
	{"examples/plugins", "", "it writes in the source; TestTheExample…Plugin builds and tries a copy"},
	{"native", `^sudo `, "it changes the machine's AppArmor profiles"},
	{"docker", `^docker image prune `, "it removes images that are not the test's"},
	{"apple", "", "it needs a Mac"},
	{"vercel|daytona|e2b|cursor|copilot", "", "it needs an account with the service"},
	{"kubernetes", "", "it needs a registry, and changes a whole cluster"},
	{"installing-plugins", "", "its plugin and its addresses are made up"},
	{"remote", `^ssh `, "it needs a second machine"},
	{"getting-started|docs/plugins.md", `\bmod tidy$`, "it needs the module proxy; the reading requires this checkout instead"},
}

func (x exemption) covers(e example) bool {
	return regexp.MustCompile(x.page).MatchString(e.page) && regexp.MustCompile(x.command).MatchString(e.command)
}

// A reading sets up what its page takes for granted, and looks at what the commands have
// done. Those that it does not reach are run after it, and must succeed.
var readings = map[string]func(r *reader){
	"README.md": func(r *reader) {
		r.withClaudeCode().needs("make", "npm")
		r.runs("sandcastle run").expectCommitsOn("main", 1)
		r.starts("sandcastle interactive").answers("shift+tab", "/exit").answers("/exit", "\r").ends(0)
		r.starts("sandcastle init").answers("Template [", "\r").answers("Agent [", "\r").answers("Sandbox [", "\r").ends(0)
		r.writeTask("1-version", "")
		equal(r.t, "how often a warning is given", strings.Count(r.runs("sandcastle work").printed(), "reports its cost only"), 1)
		r.runs("sandcastle report", "1 landed").expectCommitsOn("sandcastle/work", 2)
		r.starts("sandcastle serve").answers("7373", "\x03").ends(0)
	},
	"docs/getting-started.md": func(r *reader) {
		r.withUsersGo().withClaudeCode().needs("npm")
		r.starts("sandcastle init").answers("Agent [", "\r").answers("Sandbox [", "\r").answers("Tracker [", "\r").ends(0)
		r.runs("sandcastle pipeline").expectCommitsOn("main", 1)
		r.writeTask("2-help", "")
		r.runs("sandcastle report", "1 landed").expectCommitsOn("main", 1)
		r.runs("git merge").expectCommitsOn("main", 2)
		r.starts("sandcastle shell").answers("on try", "npm test; exit\r").ends(0)
		r.does("rm .sandcastle/main.star; sandcastle init --yes --lang go").requireThisCheckout()
		r.runs("go -C .sandcastle run").expectCommitsOn("main", 3)
	},
	"docs/agents.md": func(r *reader) {
		r.withClaudeCode().needs("jq").does("session=$(sandcastle run --json --prompt Begin. | jq -r '.iterations[0].sessionId')")
		r.fills(" ID ", " $session ").runsTheRest().expectCommitsOn("main", 3)
	},
	"docs/agents/claude-code.md": withRealAgent("claude-code"),
	"docs/agents/codex.md":       withRealAgent("codex"),
	"docs/agents/gemini.md":      withRealAgent("gemini"),
	"docs/agents/opencode.md":    withRealAgent("opencode"),
	"docs/agents/pi.md":          withRealAgent("pi"),
	"docs/agents/command.md": func(r *reader) {
		r.write("agent.sh", "#!/bin/sh\n"+prelude+"C f")
		r.write("../bin/my-agent", "#!/bin/sh\necho \"asked to: $1\"")
		r.runs("sandcastle interactive", "asked to: Explain").expectCommitsOn("main", 1)
	},
	"docs/builtin.md": func(r *reader) {
		r.needs("make").withModel(commitSomething).does(scriptedModel(r.t) + " -background -listen 127.0.0.1:11434 -words Hello.")
		r.does("export LLM_BASE_URL=" + modelURL + " LLM_MODEL=claude-scripted")
		r.runs("sandcastle run").expectCommitsOn("main", 1)
		r.starts("sandcastle interactive").answers("Type a message", "Hi.\r").answers("Hello.", "\x04").ends(0)
	},
	"docs/dashboard.md": func(r *reader) { r.starts("sandcastle serve").answers("7373/#", "\x03").ends(0) },
	"docs/docker.md":    func(r *reader) { r.withDocker(); r.readsWithImage("Dockerfile") },
	"docs/podman.md":    func(r *reader) { r.withPodman("SANDCASTLE_TEST_PODMAN_ENV"); r.readsWithImage("Containerfile") },
	"docs/from-typescript.md": func(r *reader) {
		r.withDocker()
		r.write(".sandcastle/prompt.md", "Do the task.")
		r.readsWithImage("Dockerfile")
	},
	"docs/isolated.md": func(r *reader) {
		r.does("sandcastle sandbox create --name kept").does("sandcastle sandbox exec kept -- sh -c 'git init; git config user.name A; git config user.email a@example.com; touch unfinished'")
		r.fills("ID", "kept").runsTheRest().expect("git ls-tree --name-only rescued", "unfinished")
	},
	"docs/limits.md": func(r *reader) { r.withScript(costs).runsTheRest().expectCommitsOn("main", 1) },
	"docs/mcp.md": func(r *reader) {
		r.onPath(filepath.Join(agentPrograms(r.t), "bin"))
		r.runsTheRest().expect("grep -l '\"sandcastle\"' ~/.claude.json ~/.codex/config.toml | wc -l", "2")
	},
	"docs/merging.md": func(r *reader) {
		r.sh("git switch -qc fix-login; C login; git switch -q main")
		r.withScript("").needs("npm").runsTheRest().expectCommitsOn("main", 2)
	},
	"docs/network.md": func(r *reader) {
		r.write(".sandcastle/prompt.md", "Do the task.")
		r.withScript("").runsTheRest().expectCommitsOn("main", 1)
	},
	"docs/overnight.md": func(r *reader) {
		r.writeTask("41", "")
		r.writeTask("42", "")
		r.withScript(costs+`[ $SANDCASTLE_TASK_ID = 41 ] || grep -q SQLite || { echo '<blocked>Which database?</blocked>'; exit; }`).needs("make", "jq")
		r.runs("sandcastle work").does("until sandcastle report --json | jq -e '.status == \"completed\"'; do sleep 0.1; done")
		r.runs("sandcastle report", "1 landed", "1 blocked").runsTheRest()
		r.expectCommitsOn("main", 1).expectCommitsOn("sandcastle/work", 2)
	},
	"docs/pipelines.md": func(r *reader) {
		r.withBacklog().write(".sandcastle/main.star", r.example("python"))
		r.runs("sandcastle validate").starts("sandcastle pipeline").answers("[y/N]", "y\r").ends(0).expectCommitsOn("main", 1)
		r.write(".sandcastle/main.star", "\n\n\nrun(prompt='p', max_iteration=2)\n\n\n\nresult = run(prompt='p')\nprint(result.comits)\n")
		r.starts("sandcastle validate").ends(2).printedAsShown(3)
	},
	"docs/plugins.md": func(r *reader) {
		r.write("../bin/acme", "#!/bin/sh\n"+prelude+`C "model$1"`)
		r.withUsersGo().does("cd; export ACME_API_KEY="+dummyKey).fills("new agent acme", "new agent acme --sdk "+shellword.Quote(testenv.Root())).reaches("go build")
		r.write("../sandcastle-plugin-acme/main.go", r.example("go"))
		r.runsTheRest().expect("git log -1 --format=%s", "model--model=large")
	},
	"docs/prompts.md": func(r *reader) {
		r.write("fix.md", r.example("markdown"))
		r.write("../bin/gh", "#!/bin/sh\necho \"the text of $2 $3\"")
		r.write("review.json", `{"type": "object", "required": ["approved"]}`)
		r.withScript(`cat; echo '<result>{"approved": true}</result>'`)
		r.runs("--arg ISSUE", "Fix issue 42 on main.", "the text of view 42").runs("--output-tag", `"approved": true`)
	},
	"docs/records.md": func(r *reader) {
		r.withScript("[ -e tried ] || { C tried; echo asleep; sleep 600; }")
		r.does("sandcastle run --branch fix-login --prompt Begin. &").sees("asleep").types("kill -9 $!; wait $!").ends(137)
		r.runs("sandcastle ps", "interrupted", "fix-login").fills("3b01", r.sh("ls .git/sandcastle/events | cut -c -4"))
		r.runsTheRest().expectCommitsOn("fix-login", 2)
	},
	"docs/remote.md": func(r *reader) {
		r.fills("sandcastle serve", "(mkdir ~/big; cd ~/big; sandcastle serve) &").fills("ssh big cat TOKEN-FILE", "cat ~/.local/state/sandcastle/server/token")
		r.withScript("").runs("sandcastle serve").sees("7373").runsTheRest().expectCommitsOn("main", 1)
	},
	"docs/report.md": func(r *reader) {
		r.writeTask("5-divide", "")
		r.withScript("echo '<blocked>Should 7 / 2 give 3 or 4?</blocked>'; exit").types("sandcastle work").ends(3)
		r.runs("sandcastle report")
		for _, line := range regexp.MustCompile(`(?m)^ +(TASK|question|next) .*`).FindAllString(r.last.output, -1) {
			contains(r.t, unspaced(r.printed()), unspaced(line))
		}
	},
	"docs/running.md": func(r *reader) { r.withScript("").needs("make").runsTheRest().expectCommitsOn("main", 1) },
	"docs/sandboxes.md": func(r *reader) {
		r.withDocker()
		r.write("project/Makefile", "test:\n\techo passed > report.html\n")
		r.write(".sandcastle/config.toml", fmt.Sprintf("[profiles.cloud.sandbox]\nname = 'native'\n[profiles.stray.sandbox]\nname = 'docker'\nimage = %q\n", r.image))
		r.needs("make", "jq").runs("sandbox rm lab").expect("cat report.html", "passed")
		r.does("stray=$(sandcastle sandbox create --profile stray --network-mode none)").fills("3f9a1c0b7d2e", "$stray")
		r.runsTheRest()
	},
	"docs/server.md": func(r *reader) {
		r.withScript("").needs("curl", "jq").runs("sandcastle serve").sees("7373").runs("/patch", "+x").runsTheRest()
		r.eventually("the merge", func() bool { return r.sh("git rev-list --count main") != "1" })
	},
	"docs/solve.md": func(r *reader) {
		r.write("task.txt", "Print the answer.")
		r.onPath(filepath.Join(testenv.Setting(r.t, "SANDCASTLE_TEST_PYTHON", "Python with matplotlib: scripts/engines/python"), "bin"))
		r.withAgent("codex", "-words "+shellword.Quote(solution(`print(6 * 7); open("wave.svg", "w").write("<svg></svg>")`)))
		r.does("export LLM_BASE_URL=" + modelURL + " LLM_MODEL=claude-scripted")
		r.runs("primes", "42").runs("--json", `"success": true`).expect("ls charts", "wave.svg")
	},
	"docs/tools.md": func(r *reader) {
		r.write("risky.sh", "#!/bin/sh\nrm risky.sh")
		r.does("sandcastle sandbox create --name lab && sandcastle sandbox cp risky.sh lab:")
		r.runsTheRest().does("sandcastle sandbox exec lab -- test -e risky.sh")
	},
	"docs/trackers.md": func(r *reader) {
		r.write(".sandcastle/tasks/1-schema.md", "# Add the users table")
		r.withScript("").does("sandcastle work && git init -q --bare ../origin && git remote add origin ../origin")
		r.write(".sandcastle/tasks/2-login.md", "# Add a login page")
		r.write(".sandcastle/tasks/3-logout.md", r.example("markdown"))
		r.runs("sandcastle tasks").printedAsShown(4).runsTheRest()
		r.expect("git -C ../origin for-each-ref --format='%(refname)'", "refs/sandcastle/tasks/files-1-schema")
	},
}

func TestDocsShellExamples(t *testing.T) {
	t.Parallel()
	all, toRun := shellExamples(t), map[string][]example{}
	for _, x := range exemptions {
		if !slices.ContainsFunc(all, x.covers) {
			t.Errorf("no example needs the exemption %q", x.reason)
		}
	}
	for _, e := range all {
		switch {
		case slices.ContainsFunc(exemptions, func(x exemption) bool { return x.covers(e) }):
		case readings[e.page] == nil:
			t.Errorf("%s: nothing runs `%s`: give the page a reading, or the command an exemption", e.page, e.command)
		default:
			toRun[e.page] = append(toRun[e.page], e)
		}
	}
	for _, page := range slices.Sorted(maps.Keys(readings)) {
		t.Run(strings.TrimPrefix(page, "docs/"), func(t *testing.T) {
			if len(toRun[page]) == 0 {
				t.Fatal("the page has no example for its reading")
			}
			r := newReader(t, page, toRun[page])
			readings[page](r)
			r.runsTheRest()
		})
	}
}

const costs = "echo '::sandcastle usage cost=0.5' >&2; "

// withScript makes the project's agent a script, which does this and then commits a file.
func (r *reader) withScript(first string) *reader {
	r.write(".sandcastle/config.toml", fmt.Sprintf("[agent]\nname = 'command'\nreports_usage = true\nrun = %q\n", prelude+first+"\nC $SANDCASTLE_RUN_ID; DONE"))
	return r
}

// withBacklog adds what the pipelines' examples name.
func (r *reader) withBacklog() *reader {
	r.write(".sandcastle/implement.md", "Do the task.")
	r.writeTask("1-login", "")
	return r.withScript("").needs("npm")
}

func (r *reader) withUsersGo() *reader {
	r.env = append(r.env, goEnv(r.t)...)
	r.onPath(r.path("../bin"))
	r.write("../.config/go/telemetry/mode", "off")
	return r
}

func (r *reader) withModel(flags string) *reader {
	return r.does(scriptedModel(r.t) + " -background -listen " + modelAddress + " " + flags)
}

func (r *reader) withAgent(name, modelFlags string) *reader {
	agent := realAgents[slices.IndexFunc(realAgents, func(a realAgent) bool { return a.name == name })]
	r.onPath(filepath.Join(agentPrograms(r.t), "bin"))
	r.env = append(r.env, agent.key+"="+dummyKey, agent.endpoint)
	return r.withModel(modelFlags)
}

func (r *reader) withClaudeCode() *reader { return r.withAgent(claudeCode.name, commitSomething) }

func withRealAgent(name string) func(*reader) {
	return func(r *reader) {
		if name == "opencode" { // It takes the scripted model's replies only in Anthropic's protocol.
			r.fills("openai/gpt-5.5", "anthropic/claude-sonnet-4-6")
			r.write(".sandcastle/.env", "OPENCODE_DISABLE_MODELS_FETCH=1\nnpm_config_offline=true\n")
		}
		r.withAgent(name, commitSomething).runsTheRest().expectCommitsOn("main", 1)
	}
}

// readsWithImage runs a page that builds the project's image. An engine's client has to stay
// in the host's namespaces, so it is the sandbox that has no network.
func (r *reader) readsWithImage(file string) {
	r.launcher = nil
	r.write(".sandcastle/"+file, "FROM "+r.image+"\nLABEL page="+r.page+"\n")
	image := "sandcastle-e2e:" + strings.ToLower(filepath.Base(filepath.Dir(r.dir)))
	r.withScript("").write(".sandcastle/config.toml", r.read(".sandcastle/config.toml")+fmt.Sprintf("[sandbox]\nname = %q\nimage = %q\n", r.container, image))
	r.withoutNetwork()
	defer r.sandcastle(r.container, "remove-image")
	r.runsTheRest().expectCommitsOn("main", 1)
}

// expectCommitsOn counts those that agents have added to a branch.
func (r *reader) expectCommitsOn(branch string, count int) *reader {
	r.t.Helper()
	r.expect("git rev-list --no-merges --count "+branch, fmt.Sprint(count+1))
	return r
}
