package mounts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitsOnMounts(t *testing.T) {
	dir := t.TempDir()
	bothsides.Refused(t, maxMounts, func(n int) error {
		options := make([]Option, n)
		for i := range options {
			options[i] = Option{Host: dir, Sandbox: fmt.Sprint("/mnt/", i)}
		}
		_, err := Resolve(options, Bases{Workspace: "/work"}, nil)
		return err
	}, "the limit is 256", "a folder that holds several")
	bothsides.Refused(t, maxPath, func(n int) error { return checkPath("host", strings.Repeat("/", n)) }, "1 to 4096 bytes")
}
