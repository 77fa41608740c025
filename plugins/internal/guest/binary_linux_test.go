package guest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestGuestImportsNothingThatNeedsLibc(t *testing.T) {
	list := exec.Command("go", "list", "-deps", programPath)
	list.Env = append(os.Environ(), "CGO_ENABLED=1")
	out, err := list.Output()
	must(t, err)
	allowed := []string{programPath, "golang.org/x/sys/unix"}
	for path := range strings.FieldsSeq(string(out)) {
		standard := !strings.Contains(path, ".")
		if slices.Contains([]string{"runtime/cgo", "net", "os/user"}, path) ||
			!standard && !slices.Contains(allowed, path) && !strings.Contains(path, "/plugins/internal/guest/") {
			t.Errorf("the guest imports %s", path)
		}
	}
}

func TestBinary(t *testing.T) {
	dir := t.TempDir()
	plain, named := filepath.Join(dir, program), filepath.Join(dir, program+"-linux-"+runtime.GOARCH)
	must(t, os.WriteFile(named, []byte("not a program"), 0o755))
	_, err := binaryIn(dir, runtime.GOARCH)
	wantClass(t, err, sdk.FailureUnavailable)
	if !strings.Contains(err.Error(), "go install "+programPath) {
		t.Errorf("no cure in %q", err)
	}

	must(t, os.Remove(named))
	for _, want := range []string{plain, named} {
		must(t, os.Symlink(built, want))
		if got, err := binaryIn(dir, runtime.GOARCH); got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	for _, other := range []string{"amd64", "arm64", "../mips"} {
		if got, err := binaryIn(dir, other); other != runtime.GOARCH && err == nil {
			t.Errorf("got %q for %s", got, other)
		}
	}
}
