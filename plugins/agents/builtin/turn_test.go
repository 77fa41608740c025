package builtin_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	script "github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/hostbox"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

func TestQueryYieldsEventsAsTheyHappen(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		r.Tools, r.Instructions, r.Disable = []tools.Tool{echo}, "Be brief.", []builtin.Feature{builtin.FeatureTasks}
		r.says(script.Reply{Thinking: "Hm", Calls: script.Use("echo", `{"text":"ab","times":2}`).Calls}, script.Say("Dône"))
		var story []string
		var result *builtin.Result
		for event, err := range builtin.Query(t.Context(), r.Options, "Go.") {
			must(t, err)
			story, result = append(story, strings.TrimSpace(string(event.Kind)+" "+event.Text)), event.Result
		}
		equal(t, "the events", strings.Join(story, ", "),
			"session, prompt Go., thinking H, thinking m, usage, reply, decision, tool-call, tool-result, text Dô, text ne, usage, reply, turn-end")
		equal(t, "the result", fmt.Sprint(result.Text, " ", result.Steps), "Dône 2")
		equal(t, "the tool's result", r.results()[0].Text, "abab")
		contains(t, r.lastRequest().System, "Be brief.")
	})
}

func TestLeavingAQueryStopsItsTool(t *testing.T) {
	r := newRig(t, builtin.OpenAI)
	started, stopped := make(chan struct{}), false
	r.Tools = []tools.Tool{plainTool("hang", func(ctx context.Context) (string, error) {
		close(started)
		<-ctx.Done()
		stopped = true
		return "", ctx.Err()
	})}
	for event, err := range builtin.Query(t.Context(), r.says(script.Use("hang", "{}")).Options, "Go.") {
		must(t, err)
		if event.Kind == builtin.KindToolCall {
			<-started
			break
		}
	}
	equal(t, "the tool has stopped", stopped, true)
}

func TestQueryEndsItsBackgroundCommands(t *testing.T) {
	r := newRig(t, builtin.OpenAI)
	box := hostbox.New(t)
	r.Sandbox = box
	r.says(script.Use("bash", `{"command":"echo $$ > pid; exec sleep 600","run_in_background":true}`),
		script.Run("until [ -s pid ]; do sleep 0.02; done"), script.Say("Done."))
	must(t, drain(t.Context(), r.Options))
	box.Expect(`test -s pid; kill -0 "$(cat pid)" 2>/dev/null || echo gone`, "gone")
}

func TestMalformedCallsGoBackForRepair(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		r.Tools = []tools.Tool{echo}
		cut := script.Use("echo", `{"text":"a`)
		cut.CutOff = true
		r.says(
			together(script.Use("echo", `{"text": 'a'}`), script.Use("echo", `["a"]`), script.Use("ecko", `{}`)),
			together(script.Use("echo", `{"text":1}`), script.Use("echo", `{"txt":"a"}`), script.Use("echo", ``)),
			cut, script.Use("echo", `{"text":"mended"}`), script.Say("Done."),
		).run()
		results := r.results()
		for _, says := range []string{`you wrote: {"text": 'a'}`, "one JSON object", `no tool "ecko"`, "string", `no argument "txt"`, "missing", "smaller pieces"} {
			equal(t, "a failure that says "+says, slices.ContainsFunc(results, func(r script.Result) bool { return r.Failed && strings.Contains(r.Text, says) }), true)
		}
		equal(t, "the last result", results[7].Text, "mended")

		r.says(script.Use("echo", `{`)).fails("after 5 tries", "malformed")
	})
}

func TestAToolsErrorOrPanicIsItsResult(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		r.Tools = []tools.Tool{
			plainTool("fail", func(context.Context) (string, error) { return "", errors.New("no \xff luck") }),
			plainTool("crash", func(context.Context) (string, error) { panic("boom") }),
			plainTool("mute", func(context.Context) (string, error) { return "", nil }),
		}
		// Some servers give each call the same id.
		r.says(script.Reply{Calls: []script.Call{{ID: "c", Name: "fail"}, {ID: "c", Name: "crash"}, {ID: "c", Name: "mute"}}}, script.Say("Done.")).run()
		var got []string
		for _, result := range r.results() {
			got = append(got, fmt.Sprint(result.Failed, " ", result.Text))
		}
		equal(t, "the results", strings.Join(got, "; "), "true no \uFFFD luck; true the tool crash crashed: boom; false (no output)")
	})
}

func TestOnlyParallelToolsOverlap(t *testing.T) {
	r := newRig(t, builtin.Anthropic)
	var met sync.WaitGroup
	var ended atomic.Int32
	met.Add(2)
	meet := plainTool("meet", func(context.Context) (string, error) {
		met.Done()
		met.Wait()
		ended.Add(1)
		return "met", nil
	})
	meet.Parallel = true
	r.Tools = []tools.Tool{meet, plainTool("count", func(context.Context) (string, error) { return fmt.Sprint(ended.Load()), nil })}
	count := script.Use("count", "{}")
	r.says(together(count, script.Use("meet", "{}"), script.Use("meet", "{}"), count), script.Say("Done.")).run()
	equal(t, "the counts before and after", r.results()[0].Text+r.results()[3].Text, "02")
}

func TestOnlyTheNamedToolsAreOfferedOrRun(t *testing.T) {
	r := newRig(t, builtin.OpenAI)
	box := hostbox.New(t)
	r.Sandbox, r.Tools, r.OnlyTools = box, []tools.Tool{echo}, []string{"read_file", "echo"}
	r.says(script.Run("touch f"), script.Say("Done.")).run()
	equal(t, "the tools", strings.Join(r.lastRequest().Tools, " "), "read_file echo read_result")
	contains(t, r.results()[0].Text, `no tool "bash"`)
	box.Expect("ls", "")

	r.OnlyTools = []string{}
	r.run()
	equal(t, "the tools of an empty list", len(r.lastRequest().Tools), 0)
}

func TestTheFinalAnswerFitsItsSchema(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		r.AnswerSchema = builtin.SchemaOf[struct {
			Hours int `json:"hours"`
		}]()
		result := r.says(script.Say("Two."), script.Use("final_answer", `{"hours":"two"}`), script.Use("final_answer", `{"hours":2}`)).run()
		equal(t, "the answer", string(result.Answer), `{"hours":2}`)
		contains(t, r.asked()[1].Last().Words, "final_answer")
		contains(t, r.results()[0].Text, "hours", "integer")

		r.AnswerSchema = []byte(`{"type":"array","items":{"$ref":"#/$defs/n"},"$defs":{"n":{"type":"integer"}}}`)
		result = r.says(script.Use("final_answer", `{"answer":["a"]}`), script.Use("final_answer", `{"answer":[1]}`)).run()
		equal(t, "an answer that is no object", string(result.Answer), `[1]`)

		r.says(script.Say("No.")).fails("no answer that fits")
	})
}

func TestHowATurnEnds(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		r.Tools, r.MaxSteps = []tools.Tool{echo}, 6
		equal(t, "words that were cut off", r.says(script.Reply{Words: "One, tw", CutOff: true}, script.Say("o.")).run().Text, "One, two.")
		equal(t, "the words after an empty reply", r.says(script.Reply{}, script.Say("Here.")).run().Text, "Here.")
		r.says(script.Reply{}).fails("replies are empty")
		r.says(script.Reply{Words: "and", CutOff: true}).fails("max_output_tokens")

		session := r.says(script.Use("echo", `{"text":"a"}`)).session()
		result, err := session.Send(t.Context(), "Go.")
		is(t, err, builtin.ErrMaxSteps)
		equal(t, "the steps", result.Steps, 6)
		equal(t, "the next turn", r.says(script.Say("Done.")).send(session, "Go on.").Text, "Done.")

		_, err = session.Send(t.Context(), " \n")
		refused(t, err, "must have some text")
	})
}

func TestTheTurnsOfASessionNeverOverlap(t *testing.T) {
	r := newRig(t, builtin.Anthropic)
	r.Tools, r.Disable = []tools.Tool{echo}, []builtin.Feature{builtin.FeatureTasks}
	session := r.follows(func(request script.Request) script.Reply {
		if last := request.Last(); last.Results != nil {
			return script.Say(last.Results[0].Text)
		}
		return script.Use("echo", fmt.Sprintf(`{"text":%q}`, request.Last().Words))
	}).session()
	var senders sync.WaitGroup
	for i := range 8 {
		senders.Go(func() {
			result, err := session.Send(t.Context(), fmt.Sprint(i))
			equal(t, "the answer", fmt.Sprint(result.Text, " ", err), fmt.Sprint(i, " <nil>"))
		})
	}
	senders.Wait()
	equal(t, "the messages", len(r.lastRequest().Messages), 8*4-1)
}
