package pluginnew

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/version"
)

const (
	// goVersion is that of Sandcastle's own go.mod.
	goVersion = "1.26.0"
	maxGoFile = 4 << 20
)

// moduleFiles returns a go.mod that requires this release of Sandcastle. Any other
// build cannot be fetched, so then it leads to a checkout, which is returned too.
func moduleFiles(module, checkout string) (map[string]string, string, error) {
	head := fmt.Sprintf("module %s\n\ngo %s\n\nrequire %s ", module, goVersion, version.Module)
	if checkout == "" {
		if fetchable(version.Sandcastle()) {
			return map[string]string{"go.mod": head + version.Sandcastle() + "\n"}, "", nil
		}
		if checkout = ownCheckout(); checkout == "" {
			return nil, "", refusal.Errorf("this build of Sandcastle (%s) is no release that go could fetch: give --sdk with a checkout of Sandcastle", version.Sandcastle())
		}
	}
	mod, ok := readGoMod(checkout)
	sum, err := files.ReadIn(checkout, "go.sum", maxGoFile)
	if !ok || err != nil {
		return nil, "", refusal.Errorf("%s is not the root of a checkout of Sandcastle", checkout)
	}
	// With these it builds at once, from the modules that the checkout was built with.
	indirect := ""
	for line := range strings.Lines(mod) {
		if fields := strings.Fields(line); len(fields) >= 2 && linked(fields[0]) {
			indirect += fmt.Sprintf("\t%s %s // indirect\n", fields[0], fields[1])
		}
	}
	return map[string]string{
		"go.mod": fmt.Sprintf("%sv0.0.0\n\nrequire (\n%s)\n\nreplace %s => %q\n", head, indirect, version.Module, checkout),
		"go.sum": string(sum),
	}, checkout, nil
}

// fetchable reports whether a version is a release's, or is one that go has fetched.
func fetchable(v string) bool {
	info, ok := debug.ReadBuildInfo()
	return ok && info.Main.Sum != "" || regexp.MustCompile(`^v\d+\.\d+\.\d+(-(alpha|beta|rc)[.\d]*)?$`).MatchString(v)
}

// linked reports whether the SDK may need a module. All but that of its terminals are
// in this program too.
func linked(module string) bool {
	info, ok := debug.ReadBuildInfo()
	return module == "github.com/creack/pty" || ok && slices.ContainsFunc(info.Deps, func(m *debug.Module) bool { return m.Path == module })
}

// ownCheckout finds the checkout that this program lies in or was built from.
func ownCheckout() string {
	program, _ := os.Executable()
	_, source, _, _ := runtime.Caller(0)
	for _, file := range []string{program, source} {
		if dir := files.Nearest(filepath.Dir(file), "go.mod"); filepath.IsAbs(file) {
			if _, ok := readGoMod(dir); ok {
				return dir
			}
		}
	}
	return ""
}

// readGoMod returns a folder's go.mod, and whether it is Sandcastle's.
func readGoMod(dir string) (string, bool) {
	text, err := files.ReadIn(dir, "go.mod", maxGoFile)
	first, _, _ := strings.Cut(string(text), "\n")
	return string(text), err == nil && strings.TrimSpace(first) == "module "+version.Module
}
