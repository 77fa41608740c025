package provider

import (
	"cmp"
	"context"
	"crypto/rand"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/kubernetes"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	"github.com/sandcastle-go/sandcastle/plugins/sdk/conformance"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for the node.
	_ = flag.Set("test.parallel", "8")
	pageSize, dialFrom = 2, dropsIfAsked
	guestBinary = func(goarch string) (string, error) {
		return filepath.Join(cmp.Or(os.Getenv("SANDCASTLE_TEST_BIN"), filepath.Join(testenv.Root(), "bin")), "sandcastle-guest-linux-"+goarch), nil
	}
	// client-go keeps one connection to a cluster for the whole process.
	testenv.Main(m, "golang.org/x/net/http2.(*ClientConn).readLoop")
}

func TestConformance(t *testing.T) {
	w := newWorld(t)
	conformance.Test(t, conformance.Subject{
		Plugin: filepath.Join(testenv.Bin(t), "sandcastle-plugin-kubernetes"), Provider: "kubernetes",
		Options: sdk.OptionsOf(w.Options), HostEnv: w.HostEnv,
	})
}

// world is a user who has the shipped role in a namespace of their own.
type world struct {
	*testenv.Namespace
	config
	t *testing.T
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	n := testenv.Kubernetes(t)
	testenv.Bin(t)
	return &world{Namespace: n, t: t, config: config{
		Options: kubernetes.Options{Image: n.Image}, HostEnv: map[string]string{"KUBECONFIG": n.Kubeconfig}, Repository: t.TempDir(),
	}}
}

func (w *world) template(text string) {
	w.Options.PodTemplate = write(w.t, w.Repository, "pod.yaml", text)
}

// box is a sandbox that a test has made.
type box struct {
	sdk.Sandbox
	t    *testing.T
	ref  sdk.SandboxRef
	name string
}

func (w *world) try(request sdk.CreateRequest) (*box, error) {
	request.ID = strings.ToLower(rand.Text()[:10])
	if request.Notify == nil {
		request.Notify = func(string) {}
	}
	b := &box{t: w.t, ref: sdk.SandboxRef{ID: request.ID}, name: namePrefix + request.ID}
	var err error
	if b.Sandbox, err = create(w.t.Context(), w.config, request); err == nil {
		b.ref.Handle = b.Info().Handle
		w.t.Cleanup(func() { _ = b.Close() })
	}
	return b, err
}

func (w *world) create() *box {
	w.t.Helper()
	b, err := w.try(sdk.CreateRequest{})
	must(w.t, err)
	return b
}

func (w *world) attach(ref sdk.SandboxRef) (*box, error) {
	s, err := attach(w.t.Context(), w.config, sdk.AttachRequest{SandboxRef: ref, Notify: func(string) {}})
	if err == nil {
		w.t.Cleanup(func() { _ = s.Close() })
	}
	return &box{Sandbox: s, t: w.t, ref: ref}, err
}

func (b *box) expect(script, want string) {
	b.t.Helper()
	var out strings.Builder
	exit, err := b.Exec(b.t.Context(), sdk.Command{Argv: shell(script), Stdout: &out, Stderr: &out})
	must(b.t, err)
	if got := strings.TrimSpace(out.String()); got != want || exit.Code != 0 {
		b.t.Errorf("%s\n got: %q, exit %d\nwant: %q", script, got, exit.Code, want)
	}
}

// hold starts a command that runs a script and then never ends. The result waits for its error.
func (b *box) hold(script string) func() error {
	ctx, cancel := context.WithTimeout(b.t.Context(), 4*time.Minute)
	said, stdout := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		defer cancel()
		_, err := b.Exec(ctx, sdk.Command{Argv: shell("echo; " + script + "\nwhile :; do sleep 1000; done"), Stdout: stdout})
		stdout.Close()
		ended <- err
	}()
	_, _ = said.Read(make([]byte, 1))
	return func() error { return <-ended }
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, class sdk.FailureClass, says ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("it succeeded; want an error with %q", says)
	}
	if got := sdk.ClassOf(err); got != class {
		t.Errorf("the class is %v, want %v: %v", got, class, err)
	}
	for _, part := range says {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q is missing from: %v", part, err)
		}
	}
}
