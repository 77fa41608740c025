package e2e

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// forbidLeaks gives the world a temporary folder of its own. The test then fails if, after
// all its other clean-ups, that has files of ours, or a process or sandbox is running.
func (w *world) forbidLeaks() {
	temp := w.useNewTempFolder()
	w.t.Cleanup(func() {
		if !w.t.Failed() {
			must(w.t, leftBehind(w.processes, temp))
		}
	})
}

// killedAtRandom excuses temporary files: a kill can come between making and removing one.
func (w *world) killedAtRandom() *world {
	w.useNewTempFolder()
	return w
}

func (w *world) useNewTempFolder() string {
	temp, err := newTempFolder()
	must(w.t, err)
	w.env = append(w.env, "TMPDIR="+temp)
	return temp
}

// libraryLeaks describes what is left of the library's work in this process.
func libraryLeaks() error {
	own := &world{dir: shared, home: shared}
	return errors.Join(testenv.LeftGoroutines(), leftBehind(own.processes, os.TempDir()))
}

// newTempFolder is open to all users, and unlike a test's own it is shallow enough for a socket.
func newTempFolder() (string, error) {
	dir, err := os.MkdirTemp(shared, "")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, os.ModeSticky|0o777)
}

// leftBehind is patient, since the plugins and sandboxes of a killed command end after it.
func leftBehind(processes func() map[int]string, temp string) error {
	running := func() map[int]string {
		found := processes()
		// Podman keeps the monitor of each exec for five minutes, even after its container has gone.
		maps.DeleteFunc(found, func(_ int, command string) bool { return strings.Contains(command, " --exit-delay ") })
		return found
	}
	for deadline := time.Now().Add(patience); len(running()) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("still running: %v", running())
		}
	}
	left, err := os.ReadDir(temp)
	// Agents and engines leave their own. The second name is go-plugin's.
	left = slices.DeleteFunc(left, func(entry os.DirEntry) bool {
		return !strings.HasPrefix(entry.Name(), "sandcastle") && !strings.HasPrefix(entry.Name(), "plugin")
	})
	if len(left) > 0 {
		return fmt.Errorf("temporary files are left: %v", left)
	}
	return err
}
