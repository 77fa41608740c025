// Package sdk is all that the author of a Sandcastle plugin imports.
//
// A plugin is a program named sandcastle-plugin-<name> whose main function hands
// one or more providers to [Serve]. A [SandboxProvider] makes places where
// commands can run. An [AgentProvider] is given such a place and a prompt, runs
// an agent there, and reports what it does.
//
// A provider's options are a struct. Its JSON Schema is derived from the `json`
// and `jsonschema` tags, and the host holds users' options to it: a field is
// required unless it is tagged omitempty.
//
// One plugin process serves many runs at once, so providers must be safe for
// concurrent use. It does not inherit the user's environment; see
// [Config.HostEnv].
package sdk
