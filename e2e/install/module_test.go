package install

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	gomodule "golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// publish serves the source as a module from a folder, and returns a place whose Go
// installs from there into gopath. What it depends on comes from the module cache,
// where it has been compiled already. Call withdraw to be rid of all its source.
func publish(t *testing.T, gopath string) (gopher shell, withdraw func()) {
	t.Helper()
	testenv.Program(t, "gcc")
	source, moveAway := clone(t)
	source.run("go mod download")
	cache, proxy := source.run("go env GOMODCACHE"), t.TempDir()
	versions := filepath.Join(proxy, module, "@v")
	source.run(`mkdir -p "$1"; cp go.mod "$1/$2.mod"; echo "$2" > "$1/list"; echo "{\"Version\":\"$2\"}" > "$1/$2.info"`, versions, release)
	var packed bytes.Buffer
	must(t, zip.CreateFromDir(&packed, gomodule.Version{Path: module, Version: release}, source.dir))
	must(t, os.WriteFile(filepath.Join(versions, release+".zip"), packed.Bytes(), 0o644))
	moveAway()

	gopher = builder(t, t.TempDir())
	gopher.env = append(gopher.env, "CGO_ENABLED=0", "GOPATH="+gopath, "GOBIN="+gopath+"/bin", "GOMODCACHE="+cache, "GOFLAGS=-modcacherw",
		"GOPROXY=file://"+proxy+",file://"+cache+"/cache/download", "GONOPROXY=none", "GOSUMDB=off")
	withdraw = func() {
		downloads := filepath.Join(cache, "cache/download", module, "@v")
		paths, _ := filepath.Glob(filepath.Join(downloads, release+".*"))
		// Go writes the list of versions anew at the next download.
		for _, path := range append(paths, filepath.Join(downloads, "list"), filepath.Join(cache, module+"@"+release), proxy) {
			must(t, os.RemoveAll(path))
		}
	}
	t.Cleanup(withdraw)
	return gopher, withdraw
}

func TestGoInstall(t *testing.T) {
	gopath := t.TempDir()
	bin := filepath.Join(gopath, "bin")
	gopher, withdraw := publish(t, gopath)
	me := user(t, bin)
	cure := func(pattern string) string {
		t.Helper()
		complaint := me.fail(newRepository+runCLI, agent)
		command := regexp.MustCompile(pattern).FindString(complaint)
		if !strings.HasSuffix(command, "@"+release) {
			t.Fatalf("no command for this version in:\n%s", complaint)
		}
		return command
	}

	gopher.run(`go install "$1"`, module+"/cmd/sandcastle@"+release)
	plugins := cure(`go install \S+`)
	gopher.run(plugins)
	documented := gopher.run(`sed -n '/^go install /,/[^\]$/p' "$1/docs/install.md"`, testenv.Root())
	documented = strings.ReplaceAll(documented, "@latest", "@"+release)
	contains(t, documented, strings.TrimPrefix(plugins, "go install"))
	me.run(`rm "$1/sandcastle"`, bin)
	gopher.run(documented)
	// A plain go install has cgo on. That matters to these two, and would have every SDK compiled again for the rest.
	gopher.run(`CGO_ENABLED=1 go install "$1/native/cmd/sandcastle-plugin-native@$2" "$1/internal/cmd/sandcastle-guest@$2"`, module+"/plugins", release)
	expectStatic(t, bin+"/sandcastle-guest", map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH])

	me.run(`rm "$1/sandcastle-guest"`, bin)
	gopher.run("export CGO_ENABLED=1; " + cure("GOBIN=[^`]+"))

	gopher.run(`cp "$1/e2e/install/testdata/main.go" .; go mod init example.com/program; go get "$2"; go build -mod=mod -o "$3/program"`,
		testenv.Root(), module+"@"+release, me.dir)

	withdraw()
	me.expectWorkingSet(bin, "sandcastle-guest")
	me.expectMerge(`"$HOME/program" "$1"`)
}
