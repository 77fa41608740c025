package builtin_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	script "github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

// chatter has a model that thinks, and calls a tool with a result of a seeded size in each turn.
func (r *rig) chatter(largest int) *rig {
	r.Tools, r.OnlyTools = []tools.Tool{echo}, []string{"echo"}
	random := rand.New(rand.NewPCG(1, 2))
	return r.follows(func(request script.Request) script.Reply {
		if request.Last().Results != nil {
			return script.Say("Done.")
		}
		return script.Reply{Thinking: "Let me see.", Calls: script.Use("echo", fmt.Sprintf(`{"text":"wörd ","times":%d}`, 1+random.IntN(1+random.IntN(largest)))).Calls}
	})
}

func (r *rig) talk(session *builtin.Session, turns int) {
	r.t.Helper()
	for turn := range turns {
		r.send(session, fmt.Sprintf("This is request %d.", turn))
	}
}

func TestFiveHundredTurnsStayInsideTheBudget(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		r.Model.ContextWindow, r.Model.MaxOutputTokens, r.dialogue.Window = 8000, 2000, 6000
		dir := t.TempDir()
		r.Storage = builtin.DirStorage(dir)
		session := r.chatter(600).session()
		r.talk(session, 500)

		equal(t, "the requests", len(r.asked()), 1000)
		contains(t, string(r.lastRequest().Body), "This is request 0.", "This is request 499.")
		var tokens, cached int
		for _, request := range r.asked() {
			tokens, cached = tokens+request.Tokens, cached+request.Cached
		}
		if compactions := len(r.heard(builtin.KindCompaction)); compactions < 10 || compactions > 100 || cached < tokens*3/4 {
			t.Errorf("there were %d compactions, and %d of %d tokens came from the cache", compactions, cached, tokens)
		}

		last := r.lastRequest().Messages
		r.says(script.Say("Done.")).send(r.resume(session.ID()), "Once more.")
		contains(t, string(r.lastRequest().Body), "This is request 0.", last[len(last)-1].Results[0].ID)
	})
}

func TestAnOverflowIsCompactedAndSentAgain(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		r.tolerant, r.dialogue.Window = true, 4000
		r.talk(r.chatter(600).session(), 60)
		equal(t, "the first reason", r.heard(builtin.KindCompaction)[0].Compaction.Reason, "overflow")
		equal(t, "the requests that were too large, once the size is known", len(r.dialogue.Refusals()), 1)

		_, err := r.session().Send(t.Context(), strings.Repeat("long ", 4000))
		is(t, err, builtin.ErrOverflow)
		refused(t, err, "shorten the prompt")
	})
}

func TestASessionGoesOnAfterAPromptThatCannotFit(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		r.tolerant, r.dialogue.Window, r.OnlyTools = true, 4000, []string{}
		session := r.session()
		for _, prompt := range []string{"A short one.", "Another."} {
			_, err := session.Send(t.Context(), strings.Repeat("long ", 4000))
			is(t, err, builtin.ErrOverflow)
			r.send(session, prompt)
			equal(t, "the last message", r.lastRequest().Last().Words, prompt)
		}
		equal(t, "the first message", r.lastRequest().Messages[0].Words, "A short one.")
	})
}

func TestResultsThatTogetherOverflowShareTheRoom(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		r.Model.ContextWindow, r.dialogue.Window, r.Tools, r.OnlyTools = 8000, 6000, []tools.Tool{echo}, []string{"echo"}
		big := script.Use("echo", `{"text":"word ","times":580}`)
		r.says(together(slices.Repeat([]script.Reply{big}, 12)...), script.Say("Done.")).run()
		equal(t, "the results", len(r.results()), 12)
		contains(t, r.results()[11].Text, "call read_result")
	})
}

func TestCompactionIsDeterministicAndAsksNoModel(t *testing.T) {
	r := newRig(t, builtin.Anthropic)
	r.Disable = []builtin.Feature{builtin.FeatureCompaction}
	var summaries []string
	for range 2 {
		session := r.chatter(200).session()
		nothing, err := session.Compact(t.Context())
		equal(t, "the compaction of an empty session", fmt.Sprint(nothing, err), "<nil> <nil>")
		r.talk(session, 20)
		requests := len(r.asked())
		done, err := session.Compact(t.Context())
		must(t, err)
		equal(t, "the requests", len(r.asked()), requests)
		equal(t, "it is smaller", done.TokensAfter < done.TokensBefore*2/3, true)
		summaries = append(summaries, done.Summary)
		r.send(session, "Go on.")
		contains(t, r.lastRequest().Messages[0].Words, done.Summary, "This is request 0.")
	}
	equal(t, "the second summary", summaries[1], summaries[0])
}

func TestCompactionCanBeSwitchedOff(t *testing.T) {
	r := newRig(t, builtin.OpenAI)
	r.tolerant, r.dialogue.Window, r.Disable = true, 4000, []builtin.Feature{builtin.FeatureCompaction}
	r.Tools, r.OnlyTools = []tools.Tool{echo}, []string{"echo"}
	is(t, r.says(script.Use("echo", `{"text":"word ","times":500}`)).failure(), builtin.ErrOverflow)
	equal(t, "the compactions", len(r.heard(builtin.KindCompaction)), 0)
}

func TestThinkingIsDroppedWhenTheEndpointNoLongerTakesIt(t *testing.T) {
	r := newRig(t, builtin.Anthropic)
	r.storeInFolder()
	session := r.says(script.Reply{Thinking: "Hm.", Words: "Noted."}).session()
	r.send(session, "The word is xyzzy.")
	r.tolerant, r.Instructions = true, "These differ from before."
	r.send(r.resume(session.ID()), "Which word?")
	equal(t, "the earlier reply", fmt.Sprint(r.lastRequest().Messages[1].Thinking, r.lastRequest().Messages[1].Words), "Noted.")
}

func TestTheModelPagesThroughASpilledResult(t *testing.T) {
	r := newRig(t, builtin.OpenAI)
	var long strings.Builder
	for line := range 8000 {
		fmt.Fprintf(&long, "ünï %d\n", line)
	}
	r.Tools = []tools.Tool{plainTool("long", func(context.Context) (string, error) { return long.String(), nil })}
	gap := regexp.MustCompile(`\n\[\d+ bytes (?:left out: call read_result with id "(\w+)" and|follow: go on at) offset (\d+)\]`)
	var id, read string
	r.follows(func(request script.Request) script.Reply {
		if request.Last().Results == nil {
			return script.Use("long", "{}")
		}
		page := request.Last().Results[0].Text
		equal(t, "a page is within the limit", len(page) <= 30_000, true)
		note := gap.FindStringSubmatch(page)
		if note == nil {
			read += strings.TrimSuffix(page, "\n[the end]")
			return script.Say("Done.")
		}
		start, _, _ := strings.Cut(page, note[0])
		id, read = id+note[1], read+start
		return script.Use("read_result", fmt.Sprintf(`{"id":%q,"offset":%s}`, id, note[2]))
	}).run()
	equal(t, "the pages make the whole", read == long.String(), true)

	r.says(script.Use("read_result", `{"id":"`+id+`"}`), script.Use("read_result", `{"id":"../x"}`), script.Say("Done.")).run()
	for _, result := range r.results() {
		contains(t, result.Text, "there is no text with the id")
	}

	r.Disable = []builtin.Feature{builtin.FeatureSpill}
	r.says(script.Use("long", "{}"), script.Say("Done.")).run()
	contains(t, r.results()[0].Text, "ünï 0\n", "bytes left out]", "ünï 7999\n")
	lacks(t, string(r.lastRequest().Body), "read_result")
}
