package engine

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// fixture is one sandbox on the test engine, which others may be using too.
type fixture struct {
	t       testing.TB
	dir     string
	engine  *engine
	config  config
	request sdk.CreateRequest
	box     sdk.Sandbox
	notices []string

	testImage string
}

func newFixture(t testing.TB, options docker.Options) *fixture {
	t.Helper()
	env, image := testEngine(t)
	options.Image = cmp.Or(options.Image, image)
	dir := filepath.Join(t.TempDir(), "a b,c:d é")
	env["HOME"] = dir + "/home"
	f := &fixture{t: t, dir: dir, testImage: image}
	f.config = config{Options: options, Repository: dir + "/repo", HostEnv: env}
	f.request = sdk.CreateRequest{
		ID: newID(), Workspace: dir + "/tree", StateDir: dir + "/state",
		Notify: func(text string) { f.notices = append(f.notices, text) },
	}
	for _, name := range []string{"repo", "home", "tree", "state"} {
		must(t, os.MkdirAll(filepath.Join(dir, name), 0o755))
	}
	var err error
	f.engine, err = kind.connect(t.Context(), f.config)
	must(t, err)
	t.Cleanup(func() {
		f.destroy()
		f.engine.Close()
	})
	return f
}

func newID() string { return "test-" + strings.ToLower(rand.Text()) }

// asBothUsers runs a test as the user that the image was built for, and as the
// root that a root host maps to.
func asBothUsers(t *testing.T, options docker.Options, test func(*testing.T, *fixture)) {
	for _, id := range []int{usualID, 0} {
		t.Run(fmt.Sprint("uid ", id), func(t *testing.T) {
			if os.Getuid() != 0 && os.Getuid() != id && !rootless {
				testenv.Missing(t, "root, to make files for another user")
			}
			options := options
			if id != os.Getuid() {
				options.UID, options.GID = &id, &id
			}
			f := newFixture(t, options)
			if id != os.Getuid() && !rootless {
				must(t, os.Chown(f.request.Workspace, id, id))
			}
			test(t, f)
		})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFailure(t testing.TB, err error, class sdk.FailureClass, text string) {
	t.Helper()
	got := sdk.FailureOther
	if failure, ok := errors.AsType[*sdk.Failure](err); ok {
		got = failure.Class
	}
	if err == nil || got != class || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (%v)\nwant %q (%v)", err, got, text, class)
	}
}

// write makes a file on the host that any user may change, and returns its path.
func (f *fixture) write(name, text string) string {
	f.t.Helper()
	name = filepath.Join(f.dir, name)
	must(f.t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(f.t, os.WriteFile(name, []byte(text), 0o644))
	must(f.t, errors.Join(os.Chmod(filepath.Dir(name), 0o777), os.Chmod(name, 0o666)))
	return name
}

func (f *fixture) tryCreate() (err error) {
	f.box, err = kind.create(f.t.Context(), f.config, f.request)
	return err
}

func (f *fixture) create() *fixture {
	f.t.Helper()
	must(f.t, f.tryCreate())
	return f
}

func (f *fixture) destroy() {
	f.t.Helper()
	if f.box != nil {
		must(f.t, f.box.Close())
		f.box = nil
	}
	must(f.t, kind.destroy(context.Background(), f.config, sdk.SandboxRef{ID: f.request.ID, StateDir: f.request.StateDir}))
}

func sh(script string) sdk.Command { return sdk.Command{Argv: []string{"sh", "-ec", script}} }

func sudo(script string) sdk.Command {
	cmd := sh(script)
	cmd.Root = true
	return cmd
}

// run returns both outputs together.
func (f *fixture) run(cmd sdk.Command) (string, int) {
	f.t.Helper()
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	exit, err := f.box.Exec(f.t.Context(), cmd)
	must(f.t, err)
	return strings.TrimSpace(out.String()), exit.Code
}

func (f *fixture) want(cmd sdk.Command, want string) {
	f.t.Helper()
	if got, code := f.run(cmd); got != want || code != 0 {
		f.t.Errorf("%q: exit %d with %q, want %q", cmd.Argv, code, got, want)
	}
}

func (f *fixture) wantRefused(cmd sdk.Command, reason string) {
	f.t.Helper()
	if got, code := f.run(cmd); code == 0 || !strings.Contains(got, reason) {
		f.t.Errorf("%q: exit %d with %q, want %q", cmd.Argv, code, got, reason)
	}
}

func (f *fixture) inspect() container.InspectResponse {
	f.t.Helper()
	found, err := f.engine.ContainerInspect(f.t.Context(), "sandcastle-"+f.request.ID)
	must(f.t, err)
	return found
}

func (f *fixture) containers() int { return f.count(true) }

// count counts the sandbox's containers: all of them, or those that run.
func (f *fixture) count(all bool) int {
	f.t.Helper()
	found, err := f.engine.ContainerList(f.t.Context(), container.ListOptions{
		All: all, Filters: filters.NewArgs(filters.Arg("label", sandboxLabel+"="+f.request.ID)),
	})
	must(f.t, err)
	return len(found)
}

// buildImage makes the sandbox's image from the test image and Dockerfile lines.
func (f *fixture) buildImage(name string, changes ...string) {
	f.t.Helper()
	ctx := context.Background()
	made, err := f.engine.ContainerCreate(ctx, &container.Config{Image: f.testImage}, nil, nil, nil, "")
	must(f.t, err)
	built, err := f.engine.ContainerCommit(ctx, made.ID, container.CommitOptions{Reference: f.engine.tag(name), Changes: changes, Config: &container.Config{}})
	must(f.t, errors.Join(err, f.engine.remove(ctx, made.ID)))
	f.config.Options.Image = name
	f.t.Cleanup(func() {
		f.destroy()
		_, _, err := kind.removeImage(ctx, f.config, name)
		must(f.t, err)
		_, _ = f.engine.ImageRemove(ctx, built.ID, image.RemoveOptions{}) // It is left only if a later build took its name.
	})
}
