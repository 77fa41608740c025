// Package sdk is all that the author of a Sandcastle plugin needs. The tutorial is
// docs/plugins.md, and examples/plugins has a whole provider of each kind.
//
// A plugin is a program named sandcastle-plugin-<name> whose main function hands
// one or more providers to [Serve].
//
// An [AgentProvider] is given a sandbox and a prompt, runs an agent there, and
// reports what it does as [Event] values. Where the agent is a program, [CLI] does
// all but read its output.
//
// A [SandboxProvider] makes places where a [Command] can run. Where it reaches them
// through a program on the host, the package [local] runs that.
//
// A provider's optional functions are its capabilities: the host never calls one
// that is nil. An error that is a [Failure] tells the host whether to retry.
//
// A provider's options are a struct. Its JSON Schema is derived from the `json`
// and `jsonschema` tags, and the host holds users' options to it: a field is
// required unless it is tagged omitempty.
//
// One plugin process serves many runs at once, so providers must be safe for
// concurrent use. It gets little of the user's environment; see [Config.HostEnv].
//
// The package [conformance] tests a provider, as `sandcastle plugin test` does.
//
// [local]: https://pkg.go.dev/github.com/sandcastle-go/sandcastle/plugins/sdk/local
// [conformance]: https://pkg.go.dev/github.com/sandcastle-go/sandcastle/plugins/sdk/conformance
package sdk
