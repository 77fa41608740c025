// Package agenttest runs agent providers in tests, without a host or a plugin process.
package agenttest

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Outcome is all that came of an iteration.
type Outcome struct {
	Events []sdk.Event
	Err    error
}

// Run runs one iteration, whose Emit it supplies.
func Run[O any](t testing.TB, provider sdk.AgentProvider[O], options O, iteration sdk.Iteration) Outcome {
	return run(t, provider, sdk.Config[O]{Options: options}, iteration)
}

func run[O any](t testing.TB, provider sdk.AgentProvider[O], config sdk.Config[O], iteration sdk.Iteration) Outcome {
	var outcome Outcome
	var mu sync.Mutex
	iteration.Emit = func(event sdk.Event) {
		mu.Lock()
		defer mu.Unlock()
		outcome.Events = append(outcome.Events, event)
	}
	outcome.Err = provider.Run(t.Context(), config, &iteration)
	return outcome
}

// Events returns the outcome's events of one kind.
func Events[E sdk.Event](o Outcome) []E {
	var found []E
	for _, event := range o.Events {
		if e, ok := event.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// Words joins the agent's words.
func (o Outcome) Words() string {
	var words strings.Builder
	for _, text := range Events[sdk.Text](o) {
		words.WriteString(text.Text)
	}
	return words.String()
}

// Session returns the id that the host would capture, and ends the test if there is none.
func (o Outcome) Session(t testing.TB) string {
	t.Helper()
	sessions := Events[sdk.Session](o)
	if len(sessions) == 0 {
		t.Fatalf("no session was named; the error is %v", o.Err)
	}
	return sessions[len(sessions)-1].ID
}

// Spent adds the usage up as the host does, with the cost apart.
func (o Outcome) Spent() (tokens sdk.Usage, costUSD float64) {
	for _, u := range Events[sdk.Usage](o) {
		tokens.InputTokens += u.InputTokens
		tokens.OutputTokens += u.OutputTokens
		tokens.CacheReadTokens += u.CacheReadTokens
		tokens.CacheWriteTokens += u.CacheWriteTokens
		if u.CostUSD != nil {
			costUSD += *u.CostUSD
		}
	}
	return tokens, costUSD
}

// WantSuccess ends the test unless the iteration succeeded with these words.
func (o Outcome) WantSuccess(t testing.TB, words string) {
	t.Helper()
	if o.Err != nil || o.Words() != words {
		t.Fatalf("got the words %.200q and the error %v; want %.200q and none", o.Words(), o.Err, words)
	}
}

// WantFailure ends the test unless the iteration failed so, and returns the failure.
func (o Outcome) WantFailure(t testing.TB, class sdk.FailureClass, phrases ...string) sdk.Failure {
	t.Helper()
	var failure *sdk.Failure
	if !errors.As(o.Err, &failure) || failure.Class != class {
		t.Fatalf("got %#v, want a failure of class %v", o.Err, class)
	}
	for _, phrase := range phrases {
		if !strings.Contains(failure.Message, phrase) {
			t.Fatalf("the failure lacks %q: %s", phrase, failure.Message)
		}
	}
	return *failure
}
