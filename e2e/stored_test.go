package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/pluginlock"
	script "github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

var storeAs = flag.String("store", "", "add testdata/stored/NAME.tar.gz, made by the binaries under test")

// keepsake is stored beside the state, and says what is in it.
type keepsake struct {
	Interrupted, Session string
	// Answers are what commands printed, by their arguments.
	Answers map[string]string
}

const keepsakeFile = "../keepsake.json"

func TestWhatEarlierVersionsStoredOpensWhole(t *testing.T) {
	t.Parallel()
	if *storeAs != "" {
		w := newMovableWorld(t)
		w.liveIn()
		w.pack(filepath.Join("testdata", "stored", *storeAs+".tar.gz"))
	}
	archives, _ := filepath.Glob("testdata/stored/*.tar.gz")
	if len(archives) == 0 {
		t.Fatal("nothing is stored")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			t.Parallel()
			w := newMovableWorld(t)
			w.unpack(archive)
			var kept keepsake
			must(t, json.Unmarshal([]byte(w.read(keepsakeFile)), &kept))
			for args, then := range kept.Answers {
				expectKept(t, args, json.RawMessage(then), json.RawMessage(w.answer(args)))
			}
			w.goOn(kept)
		})
	}
}

// liveIn leaves one of everything that Sandcastle stores.
func (w *world) liveIn() {
	w.write(".sandcastle/config.toml", w.read(absolute(w.t, "testdata/stored/config.toml")))
	const plugin = "#!/bin/sh\nexec \"$HOME/outside\"\n"
	url := w.servePlugins(func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, plugin) })
	w.linkOutside()
	w.plugin("install", "--pin", url+"/sandcastle-plugin-acme", "--sha256", checksum(plugin)).done()
	w.sh("rm ../outside ../ca.pem .git/hooks/*; git add .; git commit -qm settings")
	w.sandcastle("trust", "--yes").done()

	w.run("C merged; echo words; DONE", "--name", "merged", "--check", "test -e merged").merged(1)
	w.run("C kept; echo edit > loose; exit 9", "--branch", "failed").failed()
	w.serveModel(script.Run("echo plugh"), finished)
	kept := keepsake{Session: w.runBuiltin("The word is xyzzy.").done().Iterations[0].SessionID, Answers: map[string]string{}}

	w.backlog("asks", "lands", "needless")
	const agent = `case $T in asks) C half; echo '<blocked>Which database?</blocked>'; exit;; lands) C lands;; esac; DONE`
	w.work(agent)
	w.retry("asks", agent, "--note", "the first note")

	w.sandcastle("sandbox", "create", "--name", "lab", "--sandbox", "native", "--network-mode", "none").done()
	w.sandcastle("sandbox", "exec", "lab", "--", "sh", "-c", "echo left > here").done()
	kept.Interrupted = w.start(inTwoGoes, merge...).paused().killed()

	questions := []string{"ps --all", "report", "tasks", "sandbox ls"}
	for _, run := range w.ps("--all") {
		questions = append(questions, "show "+run.RunID, "logs "+run.RunID)
	}
	for _, args := range questions {
		kept.Answers[args] = w.answer(args)
	}
	data, err := json.Marshal(kept)
	must(w.t, err)
	w.write(keepsakeFile, string(data))
}

// goOn takes up each thing that liveIn left.
func (w *world) goOn(kept keepsake) {
	w.sh("rm ../hooked")
	w.resume(kept.Interrupted).merged(2)
	w.expect("git log -2 --format=%s; cat e", "e\nf\nedit")

	o := w.run(`echo "$CONFIGURED"; cat loose`, "--branch", "failed").done()
	equal(w.t, "the config's variable, and the failed run's edit", o.Stdout, "from-the-config\nedit\n")
	contains(w.t, w.read("../hooked"), "hooked")
	for _, profile := range []string{"full", "other"} {
		w.write("schema.json", `{"type": "object"}`)
		w.sandcastle("validate", "--profile", profile).done()
	}

	m := w.serveModel(finished)
	w.runBuiltin("Which word?", "--resume-session", kept.Session).done()
	contains(w.t, m.told(), "xyzzy", "plugh")

	w.retry("asks", `test -e half && echo "$P" | grep -q 'the first note' && C whole && DONE`).ended(0, "asks:landed")
	w.work("exit 1").ended(0, "asks:landed* lands:landed* needless:no-change*")

	equal(w.t, "the sandbox's file", w.sandcastle("sandbox", "exec", "lab", "--", "cat", "here").done().stdout, "left\n")
	w.sandcastle("sandbox", "rm", "lab").done()

	if strings.Contains(w.read(pluginLock), pluginlock.Here) {
		w.linkOutside()
		w.juggle().done()
		w.plugin("remove", "acme").done()
		w.juggle().refused("acme is pinned")
	} else {
		w.juggle().refused("but not for " + pluginlock.Here)
	}
	w.expectNothingRunning()
}

func (w *world) linkOutside() {
	w.sh("ln -s '" + built(w.t, "./e2e/testdata/sandcastle-plugin-outside") + "' ../outside")
}

// answer is what a command prints as JSON, in a list since it may be many lines.
func (w *world) answer(args string) string {
	w.t.Helper()
	var values []json.RawMessage
	printed := json.NewDecoder(strings.NewReader(w.sh("'" + filepath.Join(testenv.Bin(w.t), "sandcastle") + "' " + args + " --json")))
	for printed.More() {
		values = append(values, nil)
		must(w.t, printed.Decode(&values[len(values)-1]))
	}
	list, err := json.Marshal(values)
	must(w.t, err)
	return string(list)
}

// expectKept checks that an answer is as it was, but for new fields.
func expectKept(t *testing.T, where string, then, now json.RawMessage) {
	t.Helper()
	var fields, newFields map[string]json.RawMessage
	var items, newItems []json.RawMessage
	switch {
	case json.Unmarshal(then, &fields) == nil && json.Unmarshal(now, &newFields) == nil:
		for name := range fields {
			expectKept(t, where+"."+name, fields[name], newFields[name])
		}
	case json.Unmarshal(then, &items) == nil && json.Unmarshal(now, &newItems) == nil && len(items) == len(newItems):
		for i := range items {
			expectKept(t, fmt.Sprintf("%s[%d]", where, i), items[i], newItems[i])
		}
	default:
		equal(t, where, string(now), string(then))
	}
}
