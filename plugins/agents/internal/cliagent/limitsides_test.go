package cliagent

import (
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
