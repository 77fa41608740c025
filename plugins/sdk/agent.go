package sdk

import "context"

// AgentProvider runs an agent. O is the struct of its options. Name and Run are
// required.
type AgentProvider[O any] struct {
	Name string
	// Summary is one line, for lists.
	Summary string
	// HostEnv names the host variables that the provider itself needs. They enter
	// no sandbox.
	HostEnv []string

	// Env lists the variables that the agent inherits from the host.
	Env []Variable
	// Hosts are those that the agent must reach to work.
	Hosts []string

	// Validate and Check are as for a [SandboxProvider].
	Validate func(config Config[O]) (powers []string, err error)
	Check    func(ctx context.Context, config Config[O]) error
	// Run invokes the agent once. It returns nil if the agent succeeded, and a
	// [Failure] where the host should retry, or should know not to.
	Run func(ctx context.Context, config Config[O], iteration *Iteration) error
}

// Variable is an environment variable that an agent reads.
type Variable struct {
	Name string
	// Secret keeps its value out of logs, events and errors.
	Secret bool
	// Endpoint marks a variable that decides where secrets are sent. A repository
	// needs the user's trust to set one.
	Endpoint bool
}

// Iteration is one invocation of an agent: its prompt, the sandbox to work in,
// and the way back to the user.
type Iteration struct {
	// Executor runs commands in the sandbox. The host adds the run's environment
	// to each, beneath the command's own.
	Executor
	// Emit reports what the agent does. It is safe for concurrent use, and waits
	// while the host is behind.
	Emit func(Event)

	Prompt string
	// Workspace and Home are absolute paths inside the sandbox.
	Workspace, Home string
	// Env has those of the provider's declared variables that are set.
	Env map[string]string
}
