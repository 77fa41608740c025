package core

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sandcastle-go/sandcastle/core/internal/output"
)

// OutputTarget is a variable of the caller's that receives structured output.
type OutputTarget struct {
	schema json.RawMessage
	decode func(json.RawMessage) error
	err    error
}

// Into has a run's structured output stored in *value, which is left alone unless
// the output is valid. The schema is derived from T and its `json` and `jsonschema`
// tags: a field is required unless it is omitempty. A string takes the tag's
// trimmed text, with no schema.
func Into[T any](value *T) OutputTarget {
	target := OutputTarget{decode: func(raw json.RawMessage) error {
		var decoded T
		err := json.Unmarshal(raw, &decoded)
		if err == nil {
			*value = decoded
		}
		return err
	}}
	if value == nil {
		target.err = errors.New("the output cannot go into a nil pointer")
	} else if reflect.TypeFor[T]().Kind() != reflect.String {
		schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: encodedOtherwise})
		if err == nil {
			err = refuseQuoted(reflect.TypeFor[T]())
		}
		if err == nil {
			target.schema, err = json.Marshal(schema)
		}
		if err != nil {
			target.err = fmt.Errorf("%v cannot be an output type: %w", reflect.TypeFor[T](), err)
		}
	}
	return target
}

// Matching has a run's structured output fit a JSON Schema that is in no file. The
// output is in [Result.Output] alone.
func Matching(schema json.RawMessage) OutputTarget {
	return OutputTarget{schema: schema, decode: func(json.RawMessage) error { return nil }}
}

// encodedOtherwise has the slices that encoding/json does not write as arrays.
var encodedOtherwise = map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[json.RawMessage](): {},
	reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
}

// refuseQuoted finds a field whose derived schema no JSON that it decodes could fit.
// The type has no cycle, or no schema would have been derived.
func refuseQuoted(t reflect.Type) error {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return refuseQuoted(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			options := strings.Split(field.Tag.Get("json"), ",")
			if slices.Contains(options[1:], "string") {
				return fmt.Errorf(`the field %s has the option ",string": drop that`, field.Name)
			}
			if field.IsExported() && options[0] != "-" {
				if err := refuseQuoted(field.Type); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Schema returns the JSON Schema that the output must fit, for use in a prompt.
// It is empty for a string.
func (t OutputTarget) Schema() string { return string(t.schema) }

// take returns the agent's output, having stored it in the target if there is one.
func (t OutputTarget) take(from *output.Extractor) (json.RawMessage, error) {
	raw, err := from.Result()
	if err != nil || t.decode == nil {
		return raw, err
	}
	if err := t.decode(raw); err != nil {
		return nil, &output.Miss{Reason: err.Error(), Raw: string(raw)}
	}
	return raw, nil
}
