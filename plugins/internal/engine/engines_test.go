package engine

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/internal/engine/service"
)

// The tests of this package are one suite for every engine. They run on Docker,
// unless engineVariable says podman, which is then rootless for an ordinary user.
const (
	engineVariable = "SANDCASTLE_TEST_ENGINE"
	needPodman     = "Podman: run scripts/engines/podman start, then eval its env"
)

var (
	// kind can reach no engine but the one that a test names.
	kind = Kind{
		Name:     cmp.Or(os.Getenv(engineVariable), "docker"),
		Podman:   os.Getenv(engineVariable) == "podman",
		DownCure: "start it",
		Locate: func(_ context.Context, env map[string]string) (Endpoint, error) {
			if env["CONTAINERS_STORAGE_CONF"] == "" {
				return Endpoint{Host: env["ENGINE"]}, nil
			}
			// Without the fixture's own HOME, so that the tests share one service.
			settings := map[string]string{"HOME": env["XDG_DATA_HOME"]}
			for name, value := range env {
				settings[name] = cmp.Or(settings[name], value)
			}
			return Endpoint{Local: service.Choose(settings)}, nil
		},
	}
	rootless = kind.Podman && os.Getuid() != 0
)

func TestMain(m *testing.M) {
	if order := os.Getenv(orderVariable); order != "" {
		createAndHang(order)
	}
	if _, err := os.Stat(guestProgram()); err != nil || !kind.Podman {
		build := exec.Command("go", "build", "-ldflags=-s -w", "-o", guestProgram(), "../cmd/sandcastle-guest")
		build.Env = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			panic(fmt.Sprintf("%v\n%s", err, out))
		}
	}
	// Podman's service lasts as long as the process that has started it.
	testenv.Main(m, "github.com/sandcastle-go/sandcastle/plugins/internal/engine/service.start.func1")
}

// guestProgram is beside the tests, as it is beside a plugin.
func guestProgram() string {
	self, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return filepath.Join(filepath.Dir(self), "sandcastle-guest")
}

// testEngine returns the host variables that choose the engine, and its test image.
func testEngine(t testing.TB) (env map[string]string, image string) {
	t.Helper()
	if !kind.Podman {
		const need = "a Docker engine: run scripts/engines/docker start, then eval its env"
		return map[string]string{"ENGINE": testenv.Setting(t, "SANDCASTLE_TEST_DOCKER_HOST", need)}, testenv.Setting(t, "SANDCASTLE_TEST_IMAGE", need)
	}
	settings := "SANDCASTLE_TEST_PODMAN_ENV"
	if rootless {
		settings = "SANDCASTLE_TEST_PODMAN_ROOTLESS_ENV"
	}
	env = map[string]string{"PATH": os.Getenv("PATH")}
	for entry := range strings.FieldsSeq(testenv.Setting(t, settings, needPodman)) {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env, testenv.Setting(t, "SANDCASTLE_TEST_PODMAN_IMAGE", needPodman)
}

// TestPodman runs the suite again in processes of its own, since one of them must
// be another user's. SANDCASTLE_TEST_PODMAN_FLAGS has more flags for them.
func TestPodman(t *testing.T) {
	uid, err := strconv.Atoi(testenv.Setting(t, "SANDCASTLE_TEST_PODMAN_UID", needPodman))
	must(t, err)
	if os.Getuid() != 0 {
		testenv.Missing(t, "root, to run Podman as two users")
	}
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chmod(dir, 0o755))
	self, err := os.Executable()
	must(t, err)
	must(t, copyProgram(self, dir+"/suite"))
	must(t, copyProgram(guestProgram(), dir+"/sandcastle-guest"))

	for name, id := range map[string]int{"root": 0, "rootless": uid} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			suite := exec.CommandContext(t.Context(), dir+"/suite", "-test.skip=^TestPodman$",
				"-test.v="+fmt.Sprint(testing.Verbose()), "-test.timeout="+flag.Lookup("test.timeout").Value.String())
			suite.Args = append(suite.Args, strings.Fields(os.Getenv("SANDCASTLE_TEST_PODMAN_FLAGS"))...)
			suite.Dir, suite.WaitDelay = dir, time.Minute
			suite.Env = append(os.Environ(), engineVariable+"=podman", "SANDCASTLE_TEST_NO_SKIP=1", "PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "TMPDIR=/tmp")
			suite.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}}
			out, err := suite.CombinedOutput()
			t.Logf("%s", out)
			must(t, err)
		})
	}
}
