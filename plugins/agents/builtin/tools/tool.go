// Package tools gives a model a shell and files in any provider's sandbox. Each tool
// has a JSON Schema and takes JSON, so it fits any agent framework.
package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

const maxArgumentBytes = 4 * maxFileBytes

// Tool is something that a model can call.
type Tool struct {
	Name, Description string
	// Schema is the JSON Schema of the arguments, which are an object.
	Schema json.RawMessage
	// Parallel says that a call may overlap others that are Parallel too.
	Parallel bool
	// ChangesFiles says that a call may change the workspace.
	ChangesFiles bool
	// Touches says what a call would act on, without reaching the sandbox. It is nil
	// for a tool that has no command and no paths. If it fails, so would the call.
	Touches func(arguments json.RawMessage) (Target, error)
	// Call returns text for the model. So does its error, which says what to do instead.
	Call func(ctx context.Context, arguments json.RawMessage) (string, error)
}

// Target is what a call acts on, for a permission gate to judge.
type Target struct {
	// Command is a shell's command line.
	Command string `json:"command,omitempty"`
	// Paths are clean and relative to the workspace, which is itself ".".
	Paths []string `json:"paths,omitempty"`
}

// ArgumentError is a call whose arguments do not fit the tool's schema.
type ArgumentError struct {
	Tool, Problem string
}

func (e *ArgumentError) Error() string {
	return fmt.Sprintf("bad arguments for %s: %s. Correct them and call it again", e.Tool, e.Problem)
}

// New makes a tool of a function. The schema comes from the struct I: a field is
// required unless its `json` tag has omitempty, and its `jsonschema` tag describes it.
// Only arguments that fit reach run. New panics if I can have no such schema.
func New[I any](name, description string, run func(context.Context, I) (string, error)) Tool {
	return newTool(name, description, run, nil)
}

func newTool[I any](name, description string, run func(context.Context, I) (string, error), touches func(I) (Target, error)) Tool {
	input, err := inputOf[I](name)
	if err != nil {
		panic(fmt.Sprintf("the input of the tool %s: %v", name, err))
	}
	tool := Tool{Name: name, Description: description, Schema: input.text}
	tool.Call = func(ctx context.Context, arguments json.RawMessage) (string, error) {
		in, err := input.decode(arguments)
		if err != nil {
			return "", err
		}
		return run(ctx, in)
	}
	if touches != nil {
		tool.Touches = func(arguments json.RawMessage) (Target, error) {
			in, err := input.decode(arguments)
			if err != nil {
				return Target{}, err
			}
			return touches(in)
		}
	}
	return tool
}

type input[I any] struct {
	tool   string
	text   json.RawMessage
	schema *jsonschema.Resolved
}

func inputOf[I any](tool string) (in input[I], err error) {
	schema, err := jsonschema.For[I](nil)
	if err != nil {
		return in, err
	}
	if schema.Type != "object" {
		return in, fmt.Errorf("%T is no struct", *new(I))
	}
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{} // Some endpoints refuse an object without.
	}
	in.tool = tool
	if in.text, err = json.Marshal(schema); err != nil {
		return in, err
	}
	in.schema, err = schema.Resolve(nil)
	return in, err
}

func (i input[I]) decode(arguments json.RawMessage) (in I, err error) {
	refuse := func(problem string) (I, error) {
		return in, &ArgumentError{Tool: i.tool, Problem: printable.Ends(problem, 1<<10)}
	}
	if len(arguments) > maxArgumentBytes {
		return refuse(fmt.Sprintf("they are over %d MiB", maxArgumentBytes>>20))
	}
	var fields map[string]any //nolint:forbidigo // The validator takes JSON in this form.
	if len(bytes.TrimSpace(arguments)) > 0 {
		if err := json.Unmarshal(arguments, &fields); err != nil {
			if json.Valid(arguments) {
				return refuse("they must be one JSON object")
			}
			return refuse("they are not valid JSON: " + err.Error())
		}
	}
	if fields == nil {
		fields = map[string]any{} //nolint:forbidigo // As above.
	}
	schema := i.schema.Schema()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch {
		case schema.Properties[name] == nil && len(schema.Properties) > 0:
			return refuse(fmt.Sprintf("there is no argument %.100q; %s", name, suggest.Hint(name, slices.Collect(maps.Keys(schema.Properties)))))
		case fields[name] == nil && !slices.Contains(schema.Required, name):
			delete(fields, name) // Models write null for what they leave out.
		}
	}
	if err := i.schema.Validate(fields); err != nil {
		return refuse(strings.NewReplacer("validating root: ", "", "validating /properties/", "").Replace(err.Error()))
	}
	if len(fields) > 0 {
		if err := json.Unmarshal(arguments, &in); err != nil {
			return refuse(strings.TrimPrefix(err.Error(), "json: "))
		}
	}
	return in, nil
}
