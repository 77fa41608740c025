package builtin_test

import (
	"context"
	"errors"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	script "github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const dummyKey = "dummy-key-for-tests"

// rig is a scripted model on the loopback, and the options of an agent that asks it.
type rig struct {
	builtin.Options
	t        *testing.T
	dialogue *script.Dialogue
	// tolerant lets the endpoint refuse requests, which otherwise fails the test.
	tolerant bool

	mu       sync.Mutex
	reply    func(script.Request) script.Reply
	requests []script.Request
	events   []builtin.Event
}

func onEachProtocol(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	for _, protocol := range []builtin.Protocol{builtin.Anthropic, builtin.OpenAI} {
		t.Run(string(protocol), func(t *testing.T) { test(t, newRig(t, protocol)) })
	}
}

func newRig(t *testing.T, protocol builtin.Protocol) *rig {
	t.Parallel()
	r := &rig{t: t, reply: script.InOrder(script.Say("Done."))}
	r.dialogue = &script.Dialogue{Key: dummyKey, Reply: func(request script.Request) script.Reply {
		r.mu.Lock()
		r.requests = append(r.requests, request)
		reply := r.reply
		r.mu.Unlock()
		return reply(request)
	}}
	server := httptest.NewServer(r.dialogue)
	t.Cleanup(func() {
		server.Close()
		if refusals := r.dialogue.Refusals(); len(refusals) > 0 && !r.tolerant {
			t.Errorf("the endpoint refused %d requests, the first because %s", len(refusals), refusals[0])
		}
	})
	r.Model = builtin.Model{Name: "scripted", BaseURL: server.URL, APIKey: dummyKey, Protocol: protocol}
	r.Getenv = func(string) string { return "" }
	return r
}

// says gives the model its next replies, of which it repeats the last.
func (r *rig) says(replies ...script.Reply) *rig { return r.follows(script.InOrder(replies...)) }

func (r *rig) follows(reply func(script.Request) script.Reply) *rig {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reply = reply
	return r
}

func (r *rig) agent() *builtin.Agent {
	r.t.Helper()
	agent, err := builtin.New(r.Options)
	must(r.t, err)
	r.t.Cleanup(func() { must(r.t, agent.Close()) })
	agent.Subscribe(func(event builtin.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, event)
	})
	return agent
}

func (r *rig) session() *builtin.Session {
	r.t.Helper()
	session, err := r.agent().NewSession(r.t.Context())
	must(r.t, err)
	return session
}

func (r *rig) resume(id string) *builtin.Session {
	r.t.Helper()
	session, err := r.agent().Resume(r.t.Context(), id)
	must(r.t, err)
	return session
}

func (r *rig) send(session *builtin.Session, prompt string) builtin.Result {
	r.t.Helper()
	result, err := session.Send(r.t.Context(), prompt)
	must(r.t, err)
	return result
}

// run has one turn in a new session.
func (r *rig) run() builtin.Result {
	r.t.Helper()
	return r.send(r.session(), "Do the task.")
}

func (r *rig) fails(says ...string) {
	r.t.Helper()
	_ = r.failure(says...)
}

// failure has one turn in a new session, whose error must say these things.
func (r *rig) failure(says ...string) error {
	r.t.Helper()
	_, err := r.session().Send(r.t.Context(), "Do the task.")
	refused(r.t, err, says...)
	return err
}

func (r *rig) asked() []script.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

func (r *rig) lastRequest() script.Request {
	all := r.asked()
	return all[len(all)-1]
}

// results are those in the last request, in order.
func (r *rig) results() (all []script.Result) {
	for _, message := range r.lastRequest().Messages {
		all = append(all, message.Results...)
	}
	return all
}

func (r *rig) heard(kind builtin.Kind) []builtin.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(event builtin.Event) bool { return event.Kind != kind })
}

type echoInput struct {
	Text  string `json:"text"`
	Times int    `json:"times,omitempty"`
}

var echo = tools.New("echo", "Say it back.", func(_ context.Context, in echoInput) (string, error) {
	return strings.Repeat(in.Text, max(in.Times, 1)), nil
})

func plainTool(name string, run func(context.Context) (string, error)) tools.Tool {
	return tools.New(name, "A tool of the test's.", func(ctx context.Context, _ struct{}) (string, error) { return run(ctx) })
}

func together(replies ...script.Reply) (all script.Reply) {
	for _, reply := range replies {
		all.Calls = append(all.Calls, reply.Calls...)
	}
	return all
}

func failureOf(t *testing.T, err error) *sdk.Failure {
	t.Helper()
	failure, ok := errors.AsType[*sdk.Failure](err)
	if !ok {
		t.Fatalf("%v is no failure with a class", err)
	}
	return failure
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, says ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("there is no error, want one that says %q", says)
	}
	contains(t, err.Error(), says...)
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("the error is %v, want %v", err, want)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.3000s", part, text)
		}
	}
}
