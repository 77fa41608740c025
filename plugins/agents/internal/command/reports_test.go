package command

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestReportsAreTakenOutHoweverTheyAreCut(t *testing.T) {
	long := mark + strings.Repeat("x", maxReport) + "\n"
	plain := "::\n\nsee ::sandcastle usage input=9\n" + long
	text := mark + "usage input=1 output=2\r\n" + plain + mark + "usage input=-1\n" + mark + "usage cache_read=3 cache_write=4"
	for _, size := range []int{1, 2, 7, len(text)} {
		var stderr strings.Builder
		var got []sdk.Event
		r := &reports{stderr: &stderr, emit: func(e sdk.Event) { got = append(got, e) }}
		for piece := range slices.Chunk([]byte(text), size) {
			_, _ = r.Write(piece)
		}
		r.endLine(nil)
		if want := []sdk.Event{sdk.Usage{InputTokens: 1, OutputTokens: 2}, sdk.Usage{CacheReadTokens: 3, CacheWriteTokens: 4}}; !slices.Equal(got, want) {
			t.Errorf("in pieces of %d: got %v", size, got)
		}
		if want := plain + mark + "usage input=-1 (not understood: input needs a number from 0 to 1e15)\n"; stderr.String() != want {
			t.Errorf("in pieces of %d: passed on %.80q", size, stderr.String())
		}
	}
}

func TestAProgramSaysWhyItFailed(t *testing.T) {
	for _, reset := range []string{"1896073200", "2030-01-31T08:00:00+01:00"} {
		failure := runShell(t, "echo '::sandcastle usage-limit "+reset+"' >&2; echo why >&2; exit 1", "").WantFailure(t, sdk.FailureRateLimit)
		if failure.RetryAt.Unix() != 1896073200 || !strings.HasSuffix(failure.Message, ":\nwhy") {
			t.Errorf("%s: got %v, %q", reset, failure.RetryAt, failure.Message)
		}
	}
	runShell(t, "printf '::sandcastle login-failed' >&2; exit 75", "").WantFailure(t, sdk.FailureLogin)
	if usage := agenttest.Events[sdk.Usage](runShell(t, "echo '::sandcastle usage cost=1'", "")); len(usage) > 0 {
		t.Errorf("the agent's words were taken for a report: %v", usage)
	}
}
