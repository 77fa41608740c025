package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

const module = "github.com/sandcastle-go/sandcastle"

var (
	// release is new each time, since Go's module cache trusts a version never to change.
	release = fmt.Sprintf("v0.0.0-test.%d", time.Now().UnixNano())
	// shared is a folder for all the tests.
	shared string
)

func TestMain(m *testing.M) {
	var err error
	if shared, err = os.MkdirTemp("", "sandcastle-install-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(shared)
	m.Run()
}

// shell is a place to run scripts, which get their arguments as $1 and so on.
type shell struct {
	t   *testing.T
	dir string
	// start is what runs sh, if not this machine.
	start, env []string
}

func (s shell) try(script string, args ...string) (string, error) {
	argv := slices.Concat(s.start, []string{"/bin/sh", "-euc", script, "sh"}, args)
	cmd := exec.CommandContext(s.t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.dir, s.env
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (s shell) run(script string, args ...string) string {
	s.t.Helper()
	out, err := s.try(script, args...)
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func (s shell) fail(script string, args ...string) string {
	s.t.Helper()
	out, err := s.try(script, args...)
	if err == nil {
		s.t.Fatalf("%s succeeded:\n%s", script, out)
	}
	return out
}

// builder has the Go and the caches of whoever runs the tests, and not their git or make settings.
func builder(t *testing.T, dir string) shell {
	t.Helper()
	if runtime.GOOS != "linux" {
		testenv.Missing(t, "Linux")
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "GIT_") || slices.Contains([]string{"MAKEFLAGS", "SUDO_USER", "VERSION", "DESTDIR", "GOBIN"}, name)
	})
	return shell{t: t, dir: dir, env: append(env, "GIT_CONFIG_GLOBAL=/dev/null")}
}

// user has nothing but the system and bin.
func user(t *testing.T, bin string) shell {
	home := t.TempDir()
	return shell{t: t, dir: home, env: []string{"HOME=" + home, "PATH=" + bin + ":/usr/bin:/bin"}}
}

// clone gives the working tree as a released repository. Every clone has the same
// path, which is in the keys of Go's build cache. Call moveAway when it has been built.
func clone(t *testing.T) (source shell, moveAway func()) {
	t.Helper()
	source = builder(t, filepath.Join(shared, "source"))
	if _, err := os.Stat(filepath.Join(testenv.Root(), ".git")); err != nil {
		testenv.Missing(t, "a git checkout")
	}
	builder(t, shared).run(`
		git init -q origin
		git -C "$1" ls-files -z --cached --others --exclude-standard | tar -C "$1" --null -T - --ignore-failed-read -cf - | tar -C origin -xf -
		git -C origin add --force .
		git -C origin -c user.name=Test -c user.email=test@example.com commit -qm Release
		git -C origin tag "$2"
		git clone -q "file://$PWD/origin" source
		rm -rf origin`, testenv.Root(), release)
	t.Cleanup(func() { _ = os.RemoveAll(source.dir) })
	return source, func() { must(t, os.Rename(source.dir, filepath.Join(t.TempDir(), "moved"))) }
}

const (
	newRepository = `
		cd "$(mktemp -d "$HOME/repo.XXXXXX")"
		git init -q --initial-branch=main
		git -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m Start
	`
	agent  = "id -un > who && git add who && git commit -qm 'Say who'"
	runCLI = `sandcastle run --sandbox native --network-mode none --strategy merge-to-head --prompt p --agent command --agent-opt "run=$1"`
)

// expectMerge has a command line run the agent, which is its $1, in a new repository.
func (s shell) expectMerge(commandLine string) {
	s.t.Helper()
	out := s.run(newRepository+commandLine+"\necho Merged:; git log --format=%s main; cat who", agent)
	if !strings.HasSuffix(out, "Merged:\nSay who\nStart\nagent") {
		s.t.Errorf("no commit from a sandbox was merged:\n%s", out)
	}
}

// expectWorkingSet wants in bin the CLI, every plugin that the source has, these guests, and nothing else.
func (s shell) expectWorkingSet(bin string, guests ...string) {
	s.t.Helper()
	plugins, _ := filepath.Glob(filepath.Join(testenv.Root(), "plugins/*/cmd/sandcastle-plugin-*"))
	want := append([]string{"sandcastle"}, guests...)
	for _, plugin := range plugins {
		want = append(want, filepath.Base(plugin))
	}
	slices.Sort(want)
	equal(s.t, "the programs", s.run(`LC_ALL=C ls "$1"`, bin), strings.Join(want, "\n"))
	equal(s.t, "the version", s.run("sandcastle version"), "sandcastle "+release)
	listed := s.run("sandcastle plugin list --json")
	equal(s.t, "the plugins that start and say their version", strings.Count(listed, `"version": "`+release+`"`), len(plugins))
	s.expectMerge(runCLI)
}

var bothGuests = []string{"sandcastle-guest-linux-amd64", "sandcastle-guest-linux-arm64"}

// expectShare looks for man pages and completions, and tries bash's.
func (s shell) expectShare(share, zshFolder string) {
	s.t.Helper()
	contains(s.t, s.run(`zcat "$1/man/man1/sandcastle-run.1.gz"`, share), `\-\-max\-iterations`)
	contains(s.t, s.run(`bash -c '. "$0"; complete -p sandcastle' "$1/bash-completion/completions/sandcastle"`, share), "-F __start_sandcastle")
	s.run(`cd "$1"; test -s "zsh/$2/_sandcastle"; test -s fish/vendor_completions.d/sandcastle.fish; test -s doc/sandcastle/docs/native.md`, share, zshFolder)
	contains(s.t, s.run(`cat "$1/doc/sandcastle/LICENSE"`, share), "MIT License")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q is missing from:\n%.3000s", part, text)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}
