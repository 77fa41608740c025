package e2e

import (
	"strings"
	"testing"
)

func TestAnOutOfMemoryKillIsNamed(t *testing.T) {
	w := newWorld(t)
	killed := w.run(`{ head -c 200000000 /dev/zero && sleep 30; } | tail -n 1`, "--sandbox-opt", "memory=64m").failed("137")
	contains(t, strings.Join(killed.Warnings, "\n"), "ran out of memory", "option memory")
}
