package output

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	maxSchema = 1 << 20
	maxFaults = 10

	// schemaURL is the base against which a relative $ref is resolved.
	schemaURL = "sandcastle:///schema.json"
)

func compile(text string) (*jsonschema.Schema, error) {
	if len(text) > maxSchema {
		return nil, fmt.Errorf("the output schema is larger than the limit of %d MiB; shorten it", maxSchema>>20)
	}
	data, err := compact(text)
	if err != nil {
		return nil, fmt.Errorf("the output schema is not usable JSON: %w", err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the output schema is not usable JSON: %w", err)
	}
	compiler := jsonschema.NewCompiler()
	// The default loader reads files; this one knows no scheme at all.
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, schemaError(err)
	}
	schema, err := compiler.Compile(schemaURL)
	if err != nil {
		return nil, schemaError(err)
	}
	return schema, nil
}

func schemaError(err error) error {
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf("the output schema refers to %q, and nothing is loaded from a file or the network; copy that part into $defs",
			strings.TrimPrefix(load.URL, "sandcastle:///"))
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		err = describe(invalid.Err)
	}
	return fmt.Errorf("the output schema is not a valid JSON Schema: %s", strings.ReplaceAll(err.Error(), schemaURL, ""))
}

func validate(schema *jsonschema.Schema, data []byte) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return describe(schema.Validate(value))
}

// describe boils a tree of faults down to one line with the first few of them.
func describe(err error) error {
	root, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	var faults []string
	total := 0
	var visit func(*jsonschema.ValidationError)
	visit = func(fault *jsonschema.ValidationError) {
		for _, cause := range fault.Causes {
			visit(cause)
		}
		if len(fault.Causes) > 0 {
			return
		}
		if total++; total <= maxFaults {
			text := strings.Replace(fault.Error(), "at '':", "at the top level:", 1)
			faults = append(faults, fmt.Sprintf("%.300s", text))
		}
	}
	visit(root)
	// The validator walks objects in no fixed order.
	slices.Sort(faults)
	if total > maxFaults {
		faults = append(faults, fmt.Sprintf("and %d more", total-maxFaults))
	}
	return errors.New(strings.Join(faults, "; "))
}
