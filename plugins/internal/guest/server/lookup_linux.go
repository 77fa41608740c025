package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// defaultPath serves an image that sets none.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

var errNotFound = errors.New("not found")

// overlay leaves one entry for each name, since programs differ on which of two
// counts.
func overlay(base, over []string) []string {
	var env []string
	index := map[string]int{}
	for _, entry := range append(base, over...) {
		name, _, _ := strings.Cut(entry, "=")
		if i, seen := index[name]; seen {
			env[i] = entry
			continue
		}
		index[name] = len(env)
		env = append(env, entry)
	}
	return env
}

// lookPath finds a program as a shell in dir would. Unlike exec.LookPath it
// reads the command's PATH, not the guest's.
func lookPath(name, dir string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	path := defaultPath
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			path = value
		}
	}
	failure := fmt.Errorf("%w in the sandbox's PATH", errNotFound)
	for folder := range strings.SplitSeq(path, ":") {
		program := filepath.Join(folder, name)
		fromHere := program
		if !filepath.IsAbs(program) {
			fromHere = filepath.Join(dir, program)
		}
		if info, err := os.Stat(fromHere); err != nil || info.IsDir() {
			continue
		}
		if failure = unix.Access(fromHere, unix.X_OK); failure == nil {
			return program, nil
		}
	}
	return "", failure
}
