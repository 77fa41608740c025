// Package testenv gives tests the real parts that they run against: the built
// binaries, and engines that may be absent.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// Root returns the root of the source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

// Missing ends a test that lacks something: it is skipped, or fails if
// SANDCASTLE_TEST_NO_SKIP is set. What names the thing and how to get it.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("SANDCASTLE_TEST_NO_SKIP") != "" {
		t.Fatalf("needs %s, and skips are forbidden", what)
	}
	// `make test` lists what is written here.
	if list, err := os.OpenFile(os.Getenv("SANDCASTLE_TEST_SKIPS"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		test, _, _ := strings.Cut(t.Name(), "/")
		fmt.Fprintf(list, "%s\t%s\n", what, test)
		list.Close()
	}
	t.Skipf("needs %s", what)
}

// Setting returns a variable that points tests at an engine or a program, and
// treats the test as Missing it if it is not set.
func Setting(t testing.TB, name, what string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		Missing(t, fmt.Sprintf("%s (%s)", what, name))
	}
	return value
}

// Program returns the path of a program, and treats the test as Missing it if it
// is not on the PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "the program "+name)
	}
	return path
}

// Bin returns the folder of built binaries: SANDCASTLE_TEST_BIN, which `make
// test` sets, or else bin/ after a `make build`.
func Bin(t testing.TB) string {
	t.Helper()
	dir, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

var build = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("SANDCASTLE_TEST_BIN"); dir != "" {
		return dir, nil
	}
	cmd := exec.Command("/bin/sh", "-c", `make "$@"`, "sh", "-C", Root(), "build")
	cmd.Env = startingEnv
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("make build: %w\n%s", err, out)
	}
	return filepath.Join(Root(), "bin"), nil
})

// startingEnv finds Go's caches even after a test has changed HOME.
var startingEnv = os.Environ()
