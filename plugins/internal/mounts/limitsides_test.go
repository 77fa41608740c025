package mounts

import (
	"fmt"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitOnMounts(t *testing.T) {
	dir := t.TempDir()
	bothsides.Refused(t, maxMounts, func(n int) error {
		options := make([]Option, n)
		for i := range options {
			options[i] = Option{Host: dir, Sandbox: fmt.Sprint("/mnt/", i)}
		}
		_, err := Resolve(options, Bases{Workspace: "/work"}, nil)
		return err
	}, "the limit is 256", "a folder that holds several")
}
