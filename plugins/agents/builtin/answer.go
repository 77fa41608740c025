package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

const (
	answerTool     = "final_answer"
	answerPrompt   = "End each task by calling " + answerTool + ", when all else is done. Nothing else counts as your answer."
	maxSchemaBytes = 1 << 20
)

// SchemaOf returns the JSON Schema of a type, read as [tools.New] reads it. It panics if there is none.
func SchemaOf[T any]() json.RawMessage {
	var encoded []byte
	schema, err := jsonschema.For[T](nil)
	if err == nil {
		encoded, err = json.Marshal(schema)
	}
	if err != nil {
		panic(fmt.Sprintf("builtin.SchemaOf[%T]: %v", *new(T), err))
	}
	return encoded
}

// answerSchema is the user's schema as a tool's.
type answerSchema struct {
	answer *jsonschema.Resolved
	// offered has the answer in a field if it is wrapped, since endpoints want a plain object at the top.
	offered json.RawMessage
	wrapped bool
}

func compileAnswer(text json.RawMessage) (*answerSchema, error) {
	if len(text) == 0 {
		return nil, nil
	}
	if len(text) > maxSchemaBytes {
		return nil, fmt.Errorf("the answer's schema is larger than the limit of %d MiB: shorten it", maxSchemaBytes>>20)
	}
	a, schema := &answerSchema{offered: text}, &jsonschema.Schema{}
	err := json.Unmarshal(text, schema)
	if err == nil {
		a.answer, err = schema.Resolve(nil)
	}
	a.wrapped = schema.Type != "object" || schema.OneOf != nil || schema.AnyOf != nil || schema.AllOf != nil
	if err == nil && a.wrapped {
		inner := *schema
		inner.Schema, inner.Defs, inner.Definitions = "", nil, nil
		a.offered, err = json.Marshal(&jsonschema.Schema{
			Type: "object", Required: []string{"answer"}, Properties: map[string]*jsonschema.Schema{"answer": &inner},
			Defs: schema.Defs, Definitions: schema.Definitions,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("the answer's schema is not a valid JSON Schema: %w", err)
	}
	return a, nil
}

func (s *Session) wantsAnswer() bool { return s.agent.answer != nil && s.role.parent == nil }

func (a *answerSchema) tool() tools.Tool {
	return tools.Tool{
		Name: answerTool, Description: "Give the answer to the task, which ends your turn.", Schema: a.offered,
		Call: func(_ context.Context, arguments json.RawMessage) (string, error) {
			var value any //nolint:forbidigo // The validator takes JSON in this form.
			if json.Unmarshal(a.unwrap(arguments), &value) != nil {
				return "", &tools.ArgumentError{Tool: answerTool, Problem: `"answer" is missing`}
			}
			if err := a.answer.Validate(value); err != nil {
				return "", &tools.ArgumentError{Tool: answerTool, Problem: printable.Ends(strings.TrimPrefix(err.Error(), "validating root: "), 1000)}
			}
			return "Accepted.", nil
		},
	}
}

func (a *answerSchema) unwrap(arguments json.RawMessage) json.RawMessage {
	if !a.wrapped {
		return arguments
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(arguments, &fields) // They are known to be an object.
	return fields["answer"]
}
