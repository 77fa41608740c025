package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// pluginCases are for both kinds of provider.
var pluginCases = []Case{{
	Name:   "describe",
	Demand: "A provider has a name that can end a file's, a summary of at most one line, and the bare names of its host variables. A sandbox provider declares its isolation.",
	run: func(_ context.Context, s *Suite) error {
		description := s.provider.Description
		switch {
		case !pluginstore.ValidName(description.GetName()):
			return fmt.Errorf("the name %q is not up to 64 lower-case letters, digits, dashes and underscores", description.GetName())
		case strings.ContainsAny(description.GetSummary(), "\r\n"):
			return fmt.Errorf("the summary %s has a line break", quote(description.GetSummary()))
		case s.provider.Kind == pluginhost.Sandbox && !slices.Contains([]sdk.Isolation{sdk.BindMount, sdk.Isolated, sdk.Unconfined}, s.isolation()):
			return fmt.Errorf("the isolation is %v", s.isolation())
		}
		return checkNames(description.GetHostEnv())
	},
}, {
	Name:   "options-schema",
	Demand: "The options' schema is a JSON Schema (draft 2020-12) of an object, and refers to nothing outside itself.",
	run: func(_ context.Context, s *Suite) error {
		var schema jsonschema.Schema
		if err := json.Unmarshal(s.provider.Description.GetOptionsSchema(), &schema); err != nil {
			return fmt.Errorf("the schema is not JSON: %w", err)
		}
		if schema.Type != "object" {
			return fmt.Errorf("the schema's type is %q", schema.Type)
		}
		_, err := schema.Resolve(nil)
		return err
	},
}, {
	Name:   "validate",
	Demand: "Validate accepts good options, and names their powers in the same words each time, since the user agrees to those words. It refuses bad ones as FAILURE_CLASS_INVALID.",
	run: func(ctx context.Context, s *Suite) error {
		first, err := s.provider.Validate(ctx, s.options)
		if err != nil {
			return fmt.Errorf("the subject's own options: %w", err)
		}
		if second, err := s.provider.Validate(ctx, s.options); err != nil || !slices.Equal(first, second) {
			return errors.Join(fmt.Errorf("the powers were %q, and then %q", first, second), err)
		}
		_, err = s.provider.Validate(ctx, []byte(`["no object"]`))
		return failsAs("Validate of options that are a list", err, sdk.FailureInvalid)
	},
}, {
	Name:   "check",
	Demand: "Check succeeds where the provider can work. An agent provider may instead say what it lacks, as FAILURE_CLASS_LOGIN or _UNAVAILABLE. Explain, if it is served, gives one line for each fact.",
	run: func(ctx context.Context, s *Suite) error {
		err := s.provider.Check(ctx, s.options)
		if class := pluginhost.Class(err); s.provider.Kind == pluginhost.Agent && (class == sdk.FailureLogin || class == sdk.FailureUnavailable) {
			return nil
		} else if err != nil {
			return fmt.Errorf("calling Check: %w", err)
		}
		facts, err := s.provider.Explain(ctx, s.options)
		if i := slices.IndexFunc(facts, func(fact string) bool { return strings.Contains(fact, "\n") }); i >= 0 {
			return fmt.Errorf("the fact %s has a line break", quote(facts[i]))
		}
		return during("calling Explain", err)
	},
}}

func checkNames(names []string) error {
	for _, name := range names {
		if !variableName.MatchString(name) {
			return fmt.Errorf("%s is declared, but is not the name of a variable", quote(name))
		}
	}
	return nil
}

// failsAs says what is wrong unless err is a failure of the class.
func failsAs(call string, err error, class pb.FailureClass) error {
	switch got := pluginhost.Class(err); {
	case err == nil:
		return fmt.Errorf("%s succeeded; want %v", call, class)
	case got != class:
		return fmt.Errorf("%s failed as %v; want %v: %w", call, got, class, err)
	}
	return nil
}
