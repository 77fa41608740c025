package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/internal/version"
)

// Each example plugin is built from a copy, after the sandcastle that it serves.

func examplePlugin(name string) string {
	return filepath.Join("examples", "plugins", "sandcastle-plugin-"+name)
}

// asAuthor runs a script with the user's own Go and Node, and returns its output.
func asAuthor(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "/bin/sh", append([]string{"-ec", script, "sh"}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, startingEnv, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// builtApart returns the program of an example in Go, which must keep to so many lines.
func builtApart(t *testing.T, name string, limit int) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "sandcastle-plugin-"+name)
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join(testenv.Root(), examplePlugin(name)))))
	if lines := strings.Count(asAuthor(t, dir, `find . -name '*.go' -exec cat {} +`), "\n") + 1; lines > limit {
		t.Errorf("%s has %d lines, and may have %d", name, lines, limit)
	}
	// With the checkout's own requirements, it needs no module that `make build` did not.
	imports := asAuthor(t, dir, `export GOWORK=off GOPROXY=off GOFLAGS=-buildvcs=false CGO_ENABLED=0
		sed -n '/^require (/,/^)/p' "$2/go.mod" >>go.mod; cp "$2/go.sum" .; go mod edit -require "$1@v0.0.0" -replace "$1=$2"
		go build -o built/ .; go list -f '{{join .Imports "\n"}}' ./...`, version.Module, testenv.Root())
	for path := range strings.FieldsSeq(imports) {
		if strings.Contains(path, ".") && !strings.HasPrefix(path+"/", version.Module+"/plugins/sdk/") {
			t.Errorf("%s imports %s, which is not the SDK", name, path)
		}
	}
	return filepath.Join(dir, "built", filepath.Base(dir))
}

// packedApart returns the archive of the example in JavaScript, which has nothing of
// Sandcastle's to hand but the protocol.
func packedApart(t *testing.T) string {
	t.Helper()
	packages := testenv.Setting(t, "SANDCASTLE_TEST_NODE_MODULES", "the example plugin's npm packages: scripts/example-packages")
	copied := t.TempDir()
	return filepath.Join(copied, asAuthor(t, testenv.Root(), `tar -c --exclude node_modules "$2" proto/sandcastle/plugin/v1/*.proto | tar -x -C "$1"
		cd "$1/$2"; cp -R "$3" node_modules; npm pack --offline --silent --cache "$1/cache" --pack-destination "$1"`,
		copied, examplePlugin("nodeclaude"), packages))
}

// adopts installs a plugin, and has it pass the conformance suite with these cases run.
func (w *world) adopts(source, name string, cases ...string) {
	w.t.Helper()
	w.sandcastle("plugin", "install", source).done()
	must(w.t, os.Remove(source))
	// The whole suite may outlast the patience that one command gets.
	report := w.sh(fmt.Sprintf("'%s' plugin test %s", w.program(), name))
	contains(w.t, report, " 0 failed")
	for _, c := range cases {
		contains(w.t, strings.Join(strings.Fields(report), " "), "ok "+c+" ")
	}
}

func TestTheExampleSandboxPlugin(t *testing.T) {
	w := newWorld(t)
	testenv.Program(t, "bwrap")
	w.adopts(builtApart(t, "bubblewrap", 200), "bubblewrap", "host-hidden", "network-none", "terminal", "attach-later")
	w.sandbox = []string{"--sandbox", "bubblewrap"}
	w.write("../tools/bin/greet", "#!/bin/sh\necho hello")

	// The loader names each program that is started with LD_DEBUG, as the host's must not be.
	o := w.run(fmt.Sprintf(`unset LD_DEBUG; C f; greet; id -u; grep CapEff /proc/self/status; setsid sleep 600 &
		for path in %[1]s/repo %[1]s/.local /etc/shadow /proc/%[2]d/cmdline; do [ ! -e $path ] || echo "sees $path"; done
		for path in /usr /opt/tools; do [ ! -w $path ] || echo "can write $path"; done`, w.home, os.Getpid()),
		"--sandbox-opt", "tools="+w.path("../tools"), "--env", "LD_DEBUG=libs").merged(1)
	equal(t, "what the agent found", o.Stdout, "hello\n1000\nCapEff:\t0000000000000000\n")
	contains(t, o.stderr, "transferring control: sh")
	lacks(t, o.stderr, "transferring control: bwrap")
	w.expect("cat f; ls ~/.local/state/sandcastle-bubblewrap", "x")
	w.expectTidy("main")
}

func TestTheExampleAgentPlugins(t *testing.T) {
	t.Parallel()
	for name, build := range map[string]func(*testing.T) string{
		"miniclaude": func(t *testing.T) string { return builtApart(t, "miniclaude", 80) },
		"nodeclaude": packedApart,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.env = append(w.env, "PATH="+filepath.Join(agentPrograms(t), "bin")+":/usr/bin:/bin")
			w.adopts(build(t), name, "program-missing", "program-floods", "big-prompt")
			agent := claudeCode
			agent.name = name
			w.runReal(agent, committing("hello"), merge...).failed("set ANTHROPIC_API_KEY")

			w.env = append(w.env, "ANTHROPIC_API_KEY="+dummyKey)
			o := w.runReal(agent, committing("hello"), merge...).merged(1)
			contains(t, o.Stdout, "Done.")
			equal(t, "the signal", o.CompletionSignal, core.DefaultCompletionSignal)
			w.expect("cat hello", "hello")
			w.expectNothingRunning()
		})
	}
}
