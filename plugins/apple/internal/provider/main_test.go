package provider

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/apple"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// standInDir has the stand-in for Apple's program.
var standInDir string

func TestMain(m *testing.M) {
	var err error
	if standInDir, err = os.MkdirTemp("", "sandcastle-apple-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(standInDir)
	testenv.Main(m)
}

var buildStandIn = sync.OnceValue(func() error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", standInDir, "../standin/container")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building the stand-in: %w\n%s", err, out)
	}
	return nil
})

// fixture is a Mac with a service of its own, and one sandbox.
type fixture struct {
	t       *testing.T
	dir     string
	config  config
	request sdk.CreateRequest
	box     sdk.Sandbox
}

func newFixture(t *testing.T, options apple.Options) *fixture {
	t.Helper()
	t.Parallel()
	const need = "a Docker engine: scripts/engines/docker"
	engine := testenv.Setting(t, "SANDCASTLE_TEST_DOCKER_HOST", need)
	options.Image = cmp.Or(options.Image, testenv.Setting(t, "SANDCASTLE_TEST_IMAGE", need))
	if os.Getuid() != 0 {
		testenv.Missing(t, "root, for the mounts of the stand-in for Apple's container")
	}
	must(t, buildStandIn())
	placeGuest(t)

	dir := filepath.Join(t.TempDir(), "a b,c=d é")
	f := &fixture{t: t, dir: dir}
	f.config = config{Options: options, Repository: dir + "/repo", HostEnv: map[string]string{
		"HOME": dir + "/home", "CONTAINER_APP_ROOT": dir + "/service", "PATH": standInDir + ":" + filepath.Dir(testenv.Program(t, "docker")) + ":/usr/bin:/bin",
	}}
	f.request = sdk.CreateRequest{
		ID: "test-" + strings.ToLower(rand.Text()), Workspace: dir + "/tree", StateDir: dir + "/state",
		Notify: func(text string) { t.Errorf("a notice: %s", text) },
	}
	for _, name := range []string{"repo/.git", "home", "tree", "state"} {
		must(t, os.MkdirAll(filepath.Join(dir, name), 0o755))
	}
	f.write("service/docker-host", engine)
	t.Cleanup(f.destroy)
	return f
}

// placeGuest puts the guest beside the test's binary, where the provider seeks it.
func placeGuest(t *testing.T) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	name := "sandcastle-guest-linux-" + runtime.GOARCH
	if err := os.Symlink(filepath.Join(testenv.Bin(t), name), filepath.Join(filepath.Dir(self), name)); !os.IsExist(err) {
		must(t, err)
	}
}

func (f *fixture) create() (err error) {
	f.box, err = create(f.t.Context(), f.config, f.request)
	return err
}

func (f *fixture) destroy() {
	f.t.Helper()
	if f.box != nil {
		must(f.t, f.box.Close())
		f.box = nil
	}
	must(f.t, destroy(context.Background(), f.config, sdk.SandboxRef{ID: f.request.ID, StateDir: f.request.StateDir}))
}

func (f *fixture) expect(text, want string) {
	f.t.Helper()
	if got, err := script(f.t.Context(), f.box, text); err != nil || got != want {
		f.t.Errorf("%s\n got: %q, %v\nwant: %q", text, got, err, want)
	}
}

func (f *fixture) write(name, text string) string {
	f.t.Helper()
	name = filepath.Join(f.dir, name)
	must(f.t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(f.t, os.WriteFile(name, []byte(text), 0o644))
	return name
}

func (f *fixture) read(name string) string {
	f.t.Helper()
	text, err := os.ReadFile(filepath.Join(f.dir, name))
	must(f.t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFailure(t *testing.T, err error, class sdk.FailureClass, text string) {
	t.Helper()
	if got := sdk.ClassOf(err); err == nil || got != class || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (%v)\nwant %q (%v)", err, got, text, class)
	}
}
