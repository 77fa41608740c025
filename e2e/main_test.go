package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

var (
	// shared is a folder for all the tests.
	shared      string
	startingEnv = os.Environ()
)

const gitconfig = "[user]\nname = Host User\nemail = host@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n"

func TestMain(m *testing.M) {
	err := isolate()
	code := 0
	if err == nil {
		if code = m.Run(); code == 0 {
			err = libraryLeaks()
		}
	}
	if err = errors.Join(err, os.RemoveAll(shared)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// isolate gives this process, in which the library's tests run, a home and a temporary
// folder of its own, and none of the user's keys.
func isolate() (err error) {
	if shared, err = os.MkdirTemp("", "sandcastle-e2e-"); err != nil {
		return err
	}
	temp, err := newTempFolder()
	if err != nil {
		return err
	}
	os.Clearenv()
	for _, entry := range startingEnv {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "SANDCASTLE_TEST_") {
			_ = os.Setenv(name, value)
		}
	}
	_ = os.Setenv("HOME", shared)
	_ = os.Setenv("TMPDIR", temp)
	_ = os.Setenv("GOTMPDIR", filepath.Dir(shared)) // for each test's own folder
	_ = os.Setenv("PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin")
	_ = os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	_ = os.Setenv("DOCKER_HOST", cmp.Or(os.Getenv("SANDCASTLE_TEST_DOCKER_HOST"), noEngine()))
	_ = os.Setenv("CONTAINER_HOST", noEngine())
	_ = os.Setenv("SANDCASTLE_PLUGIN_PATH", os.Getenv("SANDCASTLE_TEST_BIN")+":"+filepath.Join(testenv.Root(), "bin")+":"+shared)
	if err := os.Chmod(shared, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(shared, ".gitconfig"), []byte(gitconfig), 0o644)
}

// noEngine keeps a sandbox that a test did not choose away from the user's own engines.
func noEngine() string { return "unix://" + filepath.Join(shared, "no.sock") }

// startingPath is the user's own PATH, which has their Go and Node.
func startingPath() string {
	for _, entry := range startingEnv {
		if strings.HasPrefix(entry, "PATH=") {
			return entry
		}
	}
	return "PATH="
}

var building sync.Mutex

// built compiles one of the project's programs that is not in bin/.
func built(t testing.TB, pkg string) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	program := filepath.Join(shared, filepath.Base(pkg))
	if _, err := os.Stat(program); err == nil {
		return program
	}
	if out, err := goCommand("build", "-buildvcs=false", "-o", program, pkg).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, out)
	}
	return program
}

// goCommand runs the user's own Go on the project.
func goCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", append([]string{"-c", `CGO_ENABLED=0 go "$@"`, "sh"}, args...)...)
	cmd.Dir, cmd.Env = testenv.Root(), startingEnv
	return cmd
}
