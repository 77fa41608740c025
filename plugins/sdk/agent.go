package sdk

import "context"

// AgentProvider runs an agent. O is the struct of its options. Name and Run are
// required.
type AgentProvider[O any] struct {
	// Name is up to 64 lower-case letters, digits, dashes and underscores.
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

	// Program must be on the sandbox's PATH, and Install is the command that
	// installs it. Both are empty if the agent needs no particular program.
	Program, Install string
	// MaxPromptBytes is set if Run takes less than the host allows.
	MaxPromptBytes uint32
	// ReportsTokens and ReportsCost say when Run emits each in a [Usage]. If
	// ReportsOption is set, they hold only where the boolean option of that name is true.
	ReportsTokens, ReportsCost Reporting
	ReportsOption              string

	// Validate, Check and Explain are as for a [SandboxProvider].
	Validate func(config Config[O]) (powers []string, err error)
	Check    func(ctx context.Context, config Config[O]) error
	Explain  func(ctx context.Context, config Config[O]) ([]string, error)
	// Prepare names the files that the agent needs in its home. The host writes
	// them before each run and each interactive use, unless the sandbox is unconfined.
	Prepare func(ctx context.Context, config Config[O], situation Situation, interactive bool) (Preparation, error)
	// Run invokes the agent once. It returns nil if the agent succeeded, and a
	// [Failure] where the host should retry, or should know not to.
	Run func(ctx context.Context, config Config[O], iteration *Iteration) error
	// Interact gives the command line of the agent's own terminal interface. The
	// first prompt may be empty, and fits in one argument. Without it,
	// interactive use is a plain chat, which calls Run for each message.
	Interact func(ctx context.Context, config Config[O], situation Situation, prompt string) (Interaction, error)
	// LocateSession says how to move a session. A provider that has it honours
	// [Situation.Resume], and if Forks is set, [Situation.Fork] too. The id has
	// only letters, digits, dots, dashes and underscores.
	LocateSession func(ctx context.Context, config Config[O], situation Situation, id string) (SessionLocation, error)
	Forks         bool
}

// Variable is an environment variable that an agent reads.
type Variable struct {
	Name string
	// Secret keeps its value out of logs, events and errors.
	Secret bool
	// Endpoint marks a variable that decides where secrets are sent. A repository
	// needs the user's trust to set one. The agent may reach its host in every network mode.
	Endpoint bool
	// HostOnly gives it to the provider, in [Situation.Env], and to no command in the sandbox.
	HostOnly bool
	// Route lets the host keep a key out of the sandbox.
	Route *KeyRoute
}

// KeyRoute says how a key is sent. Where the sandbox has tunnels, the key's variable then
// holds a placeholder, and the endpoint's an http URL on the sandbox's loopback with the
// same path. The host passes requests to that URL on, with the key.
type KeyRoute struct {
	// Headers may hold the key, alone or after "Bearer ".
	Headers []string
	// Endpoint names the agent's endpoint variable that has the API's base URL, and
	// DefaultURL is for when that is not set. With neither, the key is left out.
	Endpoint, DefaultURL string
	// Prefix starts the placeholder if it starts the key, for a program that tells keys apart by it.
	Prefix string
	// UnlessOption names a boolean option with which the agent does not use the key.
	UnlessOption string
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
	// Ask puts a question to the user, and waits for the answer. It is nil unless
	// someone is there. It is safe for concurrent use.
	Ask func(context.Context, Question) (string, error)

	Situation
	Prompt string
}

// Situation is where and how an agent is about to work.
type Situation struct {
	// Workspace and Home are absolute paths inside the sandbox.
	Workspace, Home string
	// Env has those of the provider's declared variables that are set.
	Env map[string]string
	// Resume is the id of a session to continue, which is in the sandbox already.
	// With Fork it goes on under a new id, and the original stays as it is.
	Resume string
	Fork   bool
	// Unconfined is set if commands run on the host itself, in the user's own home.
	// The agent must then keep any permission prompts that it has, and its settings
	// be left alone.
	Unconfined bool
}

// Preparation is what an agent needs in its home.
type Preparation struct {
	Files []HomeFile
	// Secrets are values in the files that must be kept out of logs, events and errors.
	Secrets []string
}

// HomeFile is a file in the agent's home, readable by the agent alone.
type HomeFile struct {
	// Path is relative to the home.
	Path    string
	Content []byte
	// Temporary removes the file when the run ends, so that no later agent in the
	// sandbox finds it. A file that is there already is neither replaced nor removed.
	Temporary bool
	// IfAbsent leaves a file that is there already.
	IfAbsent bool
}

// Interaction is how to start an agent's terminal interface.
type Interaction struct {
	// Command has only Argv, Env and Dir. The host runs it on the user's terminal.
	Command Command
	// SessionID is the id that the session will have, if it is known beforehand.
	SessionID string
}

// SessionLocation says how to move a session. To the host that is an opaque
// stream of bytes, in which it may overwrite a secret with as many asterisks.
type SessionLocation struct {
	// Export writes the session to its standard output, or fails if there is none.
	// Import reads it from standard input, so that it can be resumed in this
	// workspace. They have only Argv, Env and Dir, and run in the sandbox.
	Export, Import Command
	// HostPath is the file in which the agent's own program on the host keeps, or
	// would look for, those same bytes. It is empty if there is no such file.
	HostPath string
}
