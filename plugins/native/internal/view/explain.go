package view

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
)

// maxNamed is how many paths one line names.
const maxNamed = 16

// Explain says briefly what a sandbox would see of the host.
func Explain(host Host) ([]string, error) {
	own, err := mounts.Powers(host.Options, Bases(host.Repository, host.Env))
	if err != nil {
		return nil, err
	}
	b := newBuilder(host, nil)
	var system, tools []string
	for _, step := range b.hostSteps() {
		switch {
		case step.Kind != ReadOnly || withinAny(step.Path, "/etc", "/sys", "/var/lib/ca-certificates"):
		case b.isSystem(step.Path):
			system = append(system, step.Path)
		case isFolder(step.Path):
			tools = append(tools, step.Path)
		default:
			tools = append(tools, "files in "+filepath.Dir(step.Path))
		}
	}
	facts := []string{
		"writable: the worktree, a private home and a private /tmp",
		"read-only: " + list(system) + ", and a few settings in /etc",
	}
	if len(tools) > 0 {
		slices.Sort(tools)
		facts = append(facts, "read-only, for the programs on PATH: "+list(slices.Compact(tools)))
	}
	return append(facts, own...), nil
}

func list(paths []string) string {
	if more := len(paths) - maxNamed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:maxNamed], ", "), more)
	}
	return strings.Join(paths, ", ")
}

func isFolder(path string) bool { return exists(path + "/.") }
