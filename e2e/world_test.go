package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// patience bounds every wait, so that a fault is a failure and not a hang.
const patience = 90 * time.Second

// world is a user's machine: a home, and a repository on main with a.txt in it.
type world struct {
	t         testing.TB
	dir       string
	home      string
	repo      string
	env       []string
	sandbox   []string // the flags that choose it
	container string   // the engine's program, if it is a container
	image     string
	far       string // where the faraway provider has its sandboxes
	user      int    // whom to run as, if not the tests' own user
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newSerialWorld(t)
}

func newSerialWorld(t testing.TB) *world {
	t.Helper()
	needNative(t)
	testenv.Bin(t)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	w := &world{t: t, dir: dir, home: filepath.Join(dir, "home"), repo: filepath.Join(dir, "home", "repo")}
	w.env = []string{"HOME=" + w.home, "PATH=/usr/local/bin:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + dir,
		"DOCKER_HOST=" + noEngine(), "CONTAINER_HOST=" + noEngine()}
	w.forbidLeaks()
	w.write("../.gitconfig", gitconfig)
	w.write("../.config/git/ignore", ".go-on\n")
	w.write("a.txt", "a\n")
	w.sh("git init -q; git add .; git commit -qm first")
	return w
}

var strategies = map[string][]string{
	"head":          {"--strategy", "head"},
	"merge-to-head": merge,
	"branch":        {"--branch", "x"},
}

var merge = []string{"--strategy", "merge-to-head"}

// inEachSetting runs a test with each sandbox and the flags of each strategy.
func inEachSetting(t *testing.T, test func(t *testing.T, w *world, strategy []string)) {
	t.Parallel()
	for name, flags := range strategies {
		t.Run(name, func(t *testing.T) {
			inEachSandbox(t, func(t *testing.T, w *world) { test(t, w, flags) })
		})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.repo, name)
}

func (w *world) write(name, content string) {
	w.t.Helper()
	must(w.t, os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	must(w.t, os.WriteFile(w.path(name), []byte(content), 0o755))
	for path := w.path(name); w.user != 0 && strings.HasPrefix(path, w.home); path = filepath.Dir(path) {
		must(w.t, os.Chown(path, w.user, w.user))
	}
}

func (w *world) read(name string) string {
	w.t.Helper()
	data, err := os.ReadFile(w.path(name))
	must(w.t, err)
	return string(data)
}

func (w *world) exists(name string) bool {
	_, err := os.Lstat(w.path(name))
	return err == nil
}

// prelude is what scripts on the host and agents may use. C commits a change to a
// file, and PAUSE holds an agent until the test lets it go on.
const prelude = `C() { mkdir -p "$(dirname "$1")"; echo x >> "$1"; git add -f -- "$1"; git commit -qm "$1"; }
DONE() { echo '<promise>COMPLETE</promise>'; }
PAUSE() { echo paused; until [ -e .go-on ]; do sleep 0.02; done; rm .go-on; }
`

// sh runs a script in the repository, as the user, and returns its trimmed output.
func (w *world) sh(script string) string {
	w.t.Helper()
	cmd := w.command("sh", "-ec", prelude+script)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.Trim(string(out), "\n")
}

// expect checks what a script on the host prints.
func (w *world) expect(script, want string) {
	w.t.Helper()
	if got := w.sh(script); got != want {
		w.t.Errorf("%s\n got: %q\nwant: %q", script, got, want)
	}
}

// expectTidy checks that the checkout is clean, that these are all its refs, and
// that nothing of a run is left.
func (w *world) expectTidy(branches ...string) {
	w.t.Helper()
	w.expect("git status --porcelain", "")
	w.expect("git for-each-ref --format='%(refname:lstrip=2)'", strings.Join(branches, "\n"))
	w.expect("git worktree list --porcelain | grep -c '^worktree'", "1")
	w.expect("ls .sandcastle/worktrees .git/sandcastle/worktrees 2>/dev/null | grep -v ':$' || true", "")
	w.expect("git fsck --no-dangling --no-progress 2>&1", "")
	w.expectNothingRunning()
}

func (w *world) expectNothingRunning() {
	w.t.Helper()
	if w.container == "podman" { // Its own clean-up comes a moment after a container's end.
		w.eventually("Podman to finish", func() bool { return len(w.processes()) == 0 })
	}
	if left := w.processes(); len(left) > 0 {
		w.t.Errorf("still running: %v", left)
	}
	if left := w.farSandboxes(); len(left) > 0 {
		w.t.Errorf("isolated sandboxes are left: %s", left)
	}
	if left := w.containers(); left != "" {
		w.t.Errorf("containers are left: %s", left)
	}
}

func (w *world) containers() string {
	if w.container == "" {
		return ""
	}
	return w.sh(fmt.Sprintf(`%[1]s ps --all --quiet | xargs -r %[1]s container inspect --format '{{.Id}} {{range .Mounts}}{{.Source}} {{end}}' 2>/dev/null |
		grep -F '%[2]s' || true`, w.container, w.dir))
}

// processes finds, by pid, whatever has this world's home or sees its folders mounted.
func (w *world) processes() map[int]string {
	found := map[int]string{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		read := func(name string) string {
			data, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), name))
			return string(data)
		}
		if err == nil && (strings.Contains(read("environ"), "HOME="+w.home+"\x00") || w.mountedIn(read("mountinfo"))) {
			found[pid] = strings.ReplaceAll(read("cmdline"), "\x00", " ")
		}
	}
	return found
}

func (w *world) mountedIn(mountinfo string) bool {
	// Below the temporary folder, which may be a file system of its own.
	name := strings.TrimPrefix(w.dir, filepath.Dir(filepath.Dir(w.dir))) + "/"
	return slices.ContainsFunc(strings.Split(mountinfo, "\n"), func(line string) bool {
		fields := strings.Fields(line)
		return len(fields) > 4 && strings.Contains(fields[3], name) && fields[4] == "/home/agent/workspace"
	})
}

func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (w *world) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = w.repo, w.env, w.identity()
	return cmd
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.3000s", part, text)
		}
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}
