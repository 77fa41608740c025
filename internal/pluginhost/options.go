package pluginhost

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// EnvOption is the option that every provider has, and that the host applies.
	EnvOption = "env"

	maxOptionsBytes = 1 << 20
)

// Options are a user's options, fitted to a provider's schema.
type Options struct {
	// JSON is what the provider receives.
	JSON []byte
	Env  map[string]string
}

// Fit reads options as the provider's schema wants them, and refuses those that
// it does not know.
func (p *Provider) Fit(given sdk.Options) (Options, error) {
	var schema jsonschema.Schema
	if text := p.Description.GetOptionsSchema(); len(text) > 0 {
		if err := json.Unmarshal(text, &schema); err != nil {
			return Options{}, p.plugin.process.failed("has a bad schema for its options", err)
		}
	}
	options, err := fit(&schema, given)
	if err != nil {
		return Options{}, refusal.Errorf("the %s %s: %w", p.Kind, p.Name(), err)
	}
	return options, nil
}

// ErrRequired is wrapped by the error for an option that must be given, and is not.
var ErrRequired = errors.New("is required")

func fit(schema *jsonschema.Schema, given sdk.Options) (Options, error) {
	var options Options
	var err error
	if options.Env, err = Env(given); err != nil {
		return Options{}, err
	}
	fitted := sdk.Options{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		property := schema.Properties[name]
		switch {
		case name == EnvOption:
		case property == nil:
			known := append(slices.Collect(maps.Keys(schema.Properties)), EnvOption)
			return Options{}, fmt.Errorf("unknown option %q: %s", name, suggest.Hint(name, known))
		default:
			fitted[name] = coerce(property, given[name])
			if err := check(property, fitted[name]); err != nil {
				return Options{}, fmt.Errorf("the option %s: %w", name, err)
			}
		}
	}
	for _, name := range schema.Required {
		if fitted[name] == nil {
			return Options{}, fmt.Errorf("the option %s %w: %s", name, ErrRequired, describe(schema.Properties[name]))
		}
	}
	if options.JSON, err = json.Marshal(fitted); len(options.JSON) > maxOptionsBytes {
		err = fmt.Errorf("its options are above the limit of %d MiB: shorten them, or put the bulk in a file", maxOptionsBytes>>20)
	}
	return options, err
}

// Env returns the variables in the option env.
func Env(given sdk.Options) (map[string]string, error) {
	raw, ok := given[EnvOption]
	if !ok {
		return nil, nil
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal(coerce(&jsonschema.Schema{Type: "object"}, raw), &values); err != nil {
		return nil, fmt.Errorf(`the option %s must be a table of variables, such as {"NAME": "value"}`, EnvOption)
	}
	env := map[string]string{}
	for name, value := range values {
		var text string
		if err := json.Unmarshal(coerce(&jsonschema.Schema{Type: "string"}, value), &text); err != nil {
			return nil, fmt.Errorf("the value of %s.%s must be a string", EnvOption, name)
		}
		env[name] = text
	}
	return env, nil
}

// coerce reads a value as a person would mean it: "2" for a number, a number for
// a string, one item for a list. What it cannot mend it leaves for check.
func coerce(schema *jsonschema.Schema, value json.RawMessage) json.RawMessage {
	wants := func(kind string) bool { return schema.Type == kind || slices.Contains(schema.Types, kind) }
	var text string
	isText := bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil
	switch {
	case schema.Type == "" && len(schema.Types) == 0:
	case wants("string"):
		if !isText && !bytes.ContainsAny(value, "[{") && string(value) != "null" {
			return json.RawMessage(`"` + string(value) + `"`)
		}
	case wants("array") && schema.Items != nil:
		if isText && strings.HasPrefix(strings.TrimSpace(text), "[") && json.Valid([]byte(text)) {
			value = json.RawMessage(text)
		}
		var items []json.RawMessage
		if json.Unmarshal(value, &items) != nil {
			items = []json.RawMessage{value}
		}
		for i, item := range items {
			items[i] = coerce(schema.Items, item)
		}
		if list, err := json.Marshal(items); err == nil {
			return list
		}
	case isText && json.Valid([]byte(text)):
		return json.RawMessage(text)
	}
	return value
}

func check(schema *jsonschema.Schema, value json.RawMessage) error {
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil //nolint:nilerr // It refers to the rest of the schema, so the provider judges it.
	}
	var instance any //nolint:forbidigo // The validator takes decoded JSON.
	if err := json.Unmarshal(value, &instance); err != nil {
		return err
	}
	if err := resolved.Validate(instance); err != nil {
		reason := err.Error()
		if i := strings.LastIndex(reason, "validating "); i >= 0 {
			_, reason, _ = strings.Cut(reason[i:], ": ")
		}
		return fmt.Errorf("%s; it is %s", strings.TrimPrefix(reason, "type: "), describe(schema))
	}
	return nil
}

func describe(schema *jsonschema.Schema) string {
	if schema == nil || schema.Description == "" {
		return "described in the provider's documentation"
	}
	return schema.Description
}
