package cliagent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestTheLimitOnLinesThatAreNotJSON(t *testing.T) {
	bothsides.Cut(t, maxStrays, func(n int) bool {
		var last sdk.Event
		parse := JSONLines(func(event sdk.Event) { last = event }, func(*struct{}) error { return nil })
		for range n {
			_ = parse([]byte("stray"))
		}
		return strings.Contains(last.(sdk.Notice).Text, "more than 100 lines")
	})
}

func TestTheLimitOnAModelsName(t *testing.T) {
	bothsides.Refused(t, maxModel, func(n int) error { return CheckModel(strings.Repeat("m", n), "opus") }, "give one such as")
}

func TestTheLimitOnALogin(t *testing.T) {
	folder := t.TempDir()
	bothsides.Refused(t, maxLogin, func(n int) error {
		if err := os.WriteFile(filepath.Join(folder, "login"), []byte(strings.Repeat(" ", n-2)+"{}"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := ReadLogin[struct{}](folder, "login", "Log in")
		return err
	}, "1 MiB", "Log in")
}
