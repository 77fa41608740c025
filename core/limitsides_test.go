package core

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestLimitsOfWorkAndSolve(t *testing.T) {
	bothsides.Refused(t, maxJobs, func(n int) error { return WorkOptions{Jobs: n}.validate() }, "from 1 to 1000")
	bothsides.Refused(t, maxNoteBytes, func(n int) error {
		return WorkOptions{Jobs: 1, Retry: "a", Note: strings.Repeat("x", n)}.validate()
	}, "64 KiB", "put the bulk in the task")
	solve := func(task, retries int) error {
		return (&SolveOptions{Task: strings.Repeat("x", task), MaxRetries: &retries, SandboxTimeout: time.Second}).complete()
	}
	bothsides.Refused(t, maxTaskBytes, func(n int) error { return solve(n, 0) }, "100 KiB", "shorten it")
	bothsides.Refused(t, maxSolveRetries, func(n int) error { return solve(1, n) }, "from 0 to 100")
}

func TestTheLimitOnAScope(t *testing.T) {
	bothsides.Refused(t, maxScopeBytes, func(n int) error { return AcquireOptions{Scope: strings.Repeat("x", n)}.validate() }, "at most 1024 bytes")
}

func TestAnAgentTakesBackNoMoreThanItReported(t *testing.T) {
	total := event.Usage{InputTokens: 5, OutputTokens: 5, CacheReadTokens: 5, CacheWriteTokens: 5, CostUSD: new(2.0)}
	reported := event.Usage{InputTokens: -4, OutputTokens: -6, CacheReadTokens: math.MinInt64, CacheWriteTokens: math.MaxInt64, CostUSD: new(-100.0)}
	got := total.Plus(credible(reported, total))
	if got.InputTokens != 1 || got.OutputTokens != 0 || got.CacheReadTokens != 0 || got.CacheWriteTokens != maxCounted || *got.CostUSD != 0 {
		t.Errorf("the total is %+v, and $%v", got, *got.CostUSD)
	}
}
