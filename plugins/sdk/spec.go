package sdk

import (
	"encoding/json"
	"fmt"
)

// AgentSpec chooses an agent provider and its options. A provider's package has
// a constructor that returns one.
type AgentSpec struct {
	Name    string
	Options Options
}

// SandboxSpec chooses a sandbox provider and its options. A provider's package
// has a constructor that returns one.
type SandboxSpec struct {
	Name    string
	Options Options
}

// Options are a provider's options, each as JSON. Where the provider wants
// another type, the host reads a string as a user would type it: "2" for a
// number, "true" for a boolean, JSON for a list or an object.
type Options map[string]json.RawMessage

// OptionsOf encodes a provider's options struct. It panics if that is not a
// value that encoding/json writes as an object.
func OptionsOf[O any](options O) Options {
	out := Options{}
	encoded, err := json.Marshal(options)
	if err == nil {
		err = json.Unmarshal(encoded, &out)
	}
	if err != nil {
		panic(fmt.Sprintf("sdk.OptionsOf(%T): %v", options, err))
	}
	return out
}
