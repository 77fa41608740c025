package cli

import (
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

// answer prints a value if --json asks for that, and reports whether it does.
func answer[T any](a *app, value T) bool {
	if !a.asJSON {
		return false
	}
	a.answered.Store(true)
	encoder := json.NewEncoder(a.streams.Out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		view.Error(a.streams.Err, err)
	}
	return true
}

// forPeople is where a command's text goes: under --json, stdout has the answer alone.
func (a *app) forPeople() view.Output {
	if a.asJSON {
		return a.streams.Err
	}
	return a.streams.Out
}

// failure is what --json says of an error.
type failure struct {
	Error   string                `json:"error,omitempty"`
	Problem core.ReferenceProblem `json:"problem,omitempty"`
}

func failureOf(err error) (f failure) {
	if err != nil {
		f.Error = err.Error()
	}
	if bad, ok := errors.AsType[*core.ReferenceError](err); ok {
		f.Problem = bad.Problem
	}
	return f
}

// failingAs has commands answer with an error in the shape of their other answers.
func failingAs[T any](a *app, shape func(error) T, commands ...*cobra.Command) []*cobra.Command {
	for _, command := range commands {
		a.failures[command] = func(err error) { answer(a, shape(err)) }
	}
	return commands
}

// answerFailure sees to it that --json gives an object whatever has happened.
func (a *app) answerFailure(command *cobra.Command, err error) {
	switch shaped := a.failures[command]; {
	case a.answered.Load():
	case shaped != nil:
		shaped(err)
	default:
		answer(a, failureOf(err))
	}
}
