package plugininstall

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/internal/version"
)

// toolchain is the user's go in a module of its own, where no go.mod, go.work or
// vendor folder of a repository's has a say.
type toolchain struct {
	program, dir string
	env          []string
}

func newToolchain(dir, checkout string) (*toolchain, error) {
	path := files.SearchPath(checkout)
	i := slices.IndexFunc(path, func(entry string) bool { return files.IsProgram(filepath.Join(entry, "go")) })
	if i < 0 {
		return nil, refusal.Errorf("a Go package is built with go, which is not on your PATH outside the repository: install it from https://go.dev/dl, or give the plugin's release archive")
	}
	// An empty GOFLAGS would let those of `go env -w` through.
	return &toolchain{program: filepath.Join(path[i], "go"), dir: dir, env: append(os.Environ(),
		"PATH="+strings.Join(path, ":"), "PWD="+dir, "GOWORK=off", "GO111MODULE=on", "GOFLAGS=-buildvcs=false",
		"GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH,
	)}, nil
}

func (t toolchain) with(env ...string) *toolchain {
	t.env = slices.Concat(t.env, env)
	return &t
}

func (t *toolchain) run(ctx context.Context, args ...string) (string, error) {
	cmd, said := exec.CommandContext(ctx, t.program, args...), tail.New(4<<10)
	cmd.Dir, cmd.Env, cmd.Stderr = t.dir, t.env, said
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGINT) }, 5*time.Second
	out, err := cmd.Output()
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), fmt.Errorf("go %s: %w\n%s", args[0], err, said))
	}
	return string(out), nil
}

// build stages a Go package, whose module must have the hash wanted unless that is empty.
func (s *staged) build(ctx context.Context, scratch, checkout, wanted string) error {
	tool, err := newToolchain(scratch, checkout)
	if err = cmp.Or(err, s.nameProgram()); err != nil {
		return err
	}
	var listed string
	for _, args := range [][]string{
		{"mod", "init", "sandcastle.invalid/install"},
		{"get", s.from.String()},
		{"list", "-f", "{{.Name}} {{with .Module}}{{.Path}} {{.Version}} {{.Sum}}{{end}}", s.from.goPackage},
	} {
		if listed, err = tool.run(ctx, args...); err != nil {
			return err
		}
	}
	var kind, module, sum string
	if _, err := fmt.Sscan(listed, &kind, &module, &s.from.goVersion, &sum); err != nil || kind != "main" {
		return refusal.Errorf("%s is not a program: give the package that has the plugin's main function", s.from)
	}
	if s.Hashes = (pluginstore.Hashes{sum}); wanted != "" && sum != wanted {
		return s.mismatch(sum, wanted)
	}
	if _, err := tool.run(ctx, "build", "-o", s.program(), s.from.goPackage); err != nil || module != version.Module {
		return err
	}
	return s.buildGuests(ctx, tool)
}

// buildGuests gives one of Sandcastle's own plugins the program that it starts in
// sandboxes, if it does that.
func (s *staged) buildGuests(ctx context.Context, tool *toolchain) error {
	const internal = version.Module + "/plugins/internal/"
	imports, err := tool.run(ctx, "list", "-deps", s.from.goPackage)
	if !strings.Contains(imports, internal+"guest\n") {
		return err
	}
	for _, arch := range []string{"amd64", "arm64"} {
		cross := tool.with("GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0")
		if _, err := cross.run(ctx, "build", "-mod=mod", "-o", filepath.Join(s.dir, guest+"-linux-"+arch), internal+"cmd/"+guest); err != nil {
			return err
		}
	}
	return nil
}
