package agenttest

import (
	"bytes"
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Codeword is what the model must be reminded of in each request of a [RealCLI].
const Codeword = "marzipan"

// PriceOfReply is what the CLIs take a reply of the scripted model to cost, in dollars.
const PriceOfReply = 0.0010825

// RealCLI is what a CLI that has no recordings is held to.
type RealCLI[O any] struct {
	Host[O]
	// Key is the variable with the model's key.
	Key string
	// Price is that of one reply, or 0 if the CLI reports none.
	Price float64
	// ShortPrompt is for an interface that takes minutes to show a session with a long one.
	ShortPrompt bool
	// OnScreen is a script that commits and then brings "ЖЖ" to the terminal interface,
	// for a CLI whose words will not do.
	OnScreen []string
}

// Check runs the common cases and the CLI's own, which replace those of their name.
// Each has a fresh box, whose model commits, runs a command that fails, and ends.
func (c RealCLI[O]) Check(t *testing.T, box Box, own map[string]func(*testing.T, Box)) {
	box.Env[c.Key] = "dummy"
	box.Script = []string{"-key", "dummy", "-expect", Codeword, "-command", Commit, "-command", "exit 3"}
	cases := map[string]func(*testing.T, Box){"sessions": c.sessions, "401": c.rejectedKey, "no key": c.noKey, "terminal": c.terminal}
	maps.Copy(cases, own)
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, box.Fresh(t))
		})
	}
}

func (c RealCLI[O]) rejectedKey(t *testing.T, box Box) {
	box.Env[c.Key] = "wrong"
	Fails(sdk.FailureLogin, "401", c.Key, ".sandcastle/.env")(t, c.Run(t, box, "Work"))
}

func (c RealCLI[O]) noKey(t *testing.T, box Box) {
	delete(box.Env, c.Key)
	c.Run(t, box, "Work").WantFailure(t, sdk.FailureLogin, "no key", c.Key)
}

// OddPrompt looks like a flag, and ends like a mention.
const OddPrompt = "--version @someone"

func (c RealCLI[O]) terminal(t *testing.T, box Box) {
	id := c.WantInteraction(t, box, OddPrompt)
	if session := c.Export(t, box, id); !bytes.Contains(session, []byte(OddPrompt)) {
		t.Errorf("the session lacks the prompt: %.2000s", session)
	}
}

// WantInteraction lets the interface commit, and returns the session's id if that is known.
func (c RealCLI[O]) WantInteraction(t *testing.T, box Box, prompt string) string {
	t.Helper()
	if box.Script = c.OnScreen; box.Script == nil {
		// An interface may draw words in pieces, but some piece of these is long enough.
		box.Script = []string{"-command", Commit, "-words", strings.Repeat("Ж", 100)}
	}
	id := c.Interact(t, box, prompt, "ЖЖ").SessionID
	box.WantCommit(t)
	return id
}

// sessions takes one that is begun, resumed elsewhere, forked in a home that has it
// already, and resumed on a terminal.
func (c RealCLI[O]) sessions(t *testing.T, first Box) {
	// An echo of the prompt must not pass for the agent's words.
	prompt := "Say " + Words
	if !c.ShortPrompt {
		prompt += strings.Repeat(" and more", 15_000) // Too long for an argument.
	}
	id := c.wantWork(t, first, "Remember "+Codeword+". "+prompt)
	session := c.Export(t, first, id)

	resumed := c.Import(t, first.Elsewhere(t), id, session)
	if got := c.wantWork(t, resumed, "Go on"); got != id {
		t.Errorf("resumed %s as %s", id, got)
	}

	forked := first.Fresh(t)
	forked.HomeDir, forked.Workspace = resumed.HomeDir, "/srv/\"third\""
	forked = c.Import(t, forked, id, session)
	forked.Fork = true
	const mark = "Branch off"
	fork := c.wantWork(t, forked, mark)
	if fork == id || !bytes.Contains(c.Export(t, forked, fork), []byte(mark)) || bytes.Contains(c.Export(t, forked, id), []byte(mark)) {
		t.Errorf("the fork %s is not apart from %s", fork, id)
	}

	if got := c.WantInteraction(t, c.Import(t, first.Elsewhere(t), id, session), "@someone"); got != id {
		t.Errorf("the interface resumed %s as %s", id, got)
	}
}

// wantWork runs the whole script, and returns the session's id.
func (c RealCLI[O]) wantWork(t *testing.T, box Box, prompt string) string {
	t.Helper()
	outcome := c.Run(t, box, prompt)
	outcome.WantSuccess(t, scriptedmodel.Remembered+Words)
	box.WantCommit(t)
	calls, results := Events[sdk.ToolCall](outcome), Events[sdk.ToolResult](outcome)
	if len(calls) != 2 || len(results) != 2 || calls[0].Name != "bash" || calls[0].Input != Commit ||
		results[0].ID != calls[0].ID || !strings.HasPrefix(results[0].Output, box.Workspace+"\n") || results[0].Failed || !results[1].Failed {
		t.Errorf("calls %v, results %v", calls, results)
	}
	const replies = 3
	want := Tokens(replies)
	if got, cost := outcome.Spent(); got != want || math.Abs(cost-replies*c.Price) > c.Price/2 {
		t.Errorf("spent %+v and $%v, want %+v", got, cost, want)
	}
	return outcome.Session(t)
}
