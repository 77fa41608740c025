package e2e

import (
	"fmt"
	"os"
	"testing"
)

var (
	// shared is a folder for all the tests.
	shared      string
	startingEnv = os.Environ()
)

func TestMain(m *testing.M) {
	var err error
	if shared, err = os.MkdirTemp("", "sandcastle-e2e-"); err == nil {
		err = os.Chmod(shared, 0o755)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(shared)
	m.Run()
}
