package agenttest

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Codeword is what the model must be reminded of in each request of a WorkScript.
const Codeword = "marzipan"

// WorkScript has the model commit, run a command that fails, and end.
func WorkScript() []string {
	return []string{"-key", "dummy", "-expect", Codeword, "-command", Commit, "-command", "exit 3"}
}

// CheckWork takes a WorkScript through a session that begins with prompt, is resumed
// elsewhere, and is forked in a home that has it already. It returns a new box that
// is set to resume it. The price is that of one reply, in dollars.
func (h Host[O]) CheckWork(t *testing.T, first Box, prompt string, price float64) Box {
	id := h.wantWork(t, first, "Remember "+Codeword+". "+prompt, price)
	session := h.Export(t, first, id)

	resumed := h.Import(t, first.Elsewhere(t), id, session)
	if got := h.wantWork(t, resumed, "Go on", price); got != id {
		t.Errorf("resumed %s as %s", id, got)
	}

	forked := first.Fresh(t)
	forked.HomeDir, forked.Workspace = resumed.HomeDir, "/srv/\"third\""
	forked = h.Import(t, forked, id, session)
	forked.Fork = true
	const mark = "Branch off"
	fork := h.wantWork(t, forked, mark, price)
	if fork == id || !bytes.Contains(h.Export(t, forked, fork), []byte(mark)) || bytes.Contains(h.Export(t, forked, id), []byte(mark)) {
		t.Errorf("the fork %s is not apart from %s", fork, id)
	}
	return h.Import(t, first.Elsewhere(t), id, session)
}

// wantWork runs the whole script, and returns the session's id.
func (h Host[O]) wantWork(t *testing.T, box Box, prompt string, price float64) string {
	t.Helper()
	outcome := h.Run(t, box, prompt)
	outcome.WantSuccess(t, scriptedmodel.Remembered+Words)
	box.WantCommit(t)
	calls, results := Events[sdk.ToolCall](outcome), Events[sdk.ToolResult](outcome)
	if len(calls) != 2 || len(results) != 2 || calls[0].Name != "bash" || calls[0].Input != Commit ||
		results[0].ID != calls[0].ID || !strings.HasPrefix(results[0].Output, box.Workspace+"\n") || results[0].Failed || !results[1].Failed {
		t.Errorf("calls %v, results %v", calls, results)
	}
	const replies = 3
	want := sdk.Usage{
		InputTokens: replies * scriptedmodel.InputTokens, OutputTokens: replies * scriptedmodel.OutputTokens,
		CacheReadTokens: replies * scriptedmodel.CacheReadTokens, CacheWriteTokens: replies * scriptedmodel.CacheWriteTokens,
	}
	if got, cost := outcome.Spent(); got != want || math.Abs(cost-replies*price) > price/2 {
		t.Errorf("spent %+v and $%v, want %+v", got, cost, want)
	}
	return outcome.Session(t)
}
