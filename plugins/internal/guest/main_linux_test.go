package guest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// built is the guest as `go install` makes it.
var built string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "guest")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	built = filepath.Join(dir, program)
	if out, err := exec.Command("go", "build", "-o", built, programPath).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	testenv.Main(m)
}

type fixture struct {
	*Client
	t       testing.TB
	dir     string
	process *exec.Cmd
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

func start(t testing.TB) *fixture {
	t.Helper()
	g := &fixture{t: t, dir: t.TempDir(), process: exec.Command(cmp.Or(os.Getenv("SANDCASTLE_TEST_RACE_GUEST"), built))}
	g.process.Dir, g.process.Stderr = g.dir, os.Stderr
	g.process.Env = []string{"PATH=/usr/bin:/bin", "OWN=guest", "BOTH=guest"}
	in, err := g.process.StdinPipe()
	must(t, err)
	out, err := g.process.StdoutPipe()
	must(t, err)
	must(t, g.process.Start())
	g.Client, err = Connect(t.Context(), pipes{out, in})
	must(t, err)
	t.Cleanup(func() {
		_ = g.Close()
		_ = g.process.Wait()
	})
	return g
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sh(script string) sdk.Command { return sdk.Command{Argv: []string{"sh", "-c", script}} }

// run returns both outputs together.
func (g *fixture) run(cmd sdk.Command) (string, int) {
	g.t.Helper()
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	exit, err := g.Exec(g.t.Context(), cmd)
	must(g.t, err)
	return out.String(), exit.Code
}

type result struct {
	exit sdk.Exit
	err  error
}

// background starts a command whose output the test reads at its own pace.
func (g *fixture) background(ctx context.Context, cmd sdk.Command) (io.Reader, <-chan result) {
	out, sink := io.Pipe()
	cmd.Stdout = sink
	done := make(chan result, 1)
	go func() {
		exit, err := g.Exec(ctx, cmd)
		sink.Close()
		done <- result{exit, err}
	}()
	return out, done
}

// pids reads the process ids that a script has left in a file.
func (g *fixture) pids(want int) (pids []int) {
	g.t.Helper()
	text, err := os.ReadFile(filepath.Join(g.dir, "pids"))
	must(g.t, err)
	for field := range strings.FieldsSeq(string(text)) {
		pid, err := strconv.Atoi(field)
		must(g.t, err)
		pids = append(pids, pid)
	}
	if len(pids) != want {
		g.t.Fatalf("got pids %v, want %d", pids, want)
	}
	return pids
}

func (g *fixture) wantAlive(pids []int, want bool) {
	g.t.Helper()
	for i, pid := range pids {
		if alive := syscall.Kill(pid, 0) == nil; alive != want {
			g.t.Errorf("process %d: alive = %v, want %v", i, alive, want)
		}
	}
}
