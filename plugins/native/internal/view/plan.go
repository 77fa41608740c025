// Package view decides what a native sandbox sees of the host. It only reads the
// host; package confine carries its plan out.
package view

// Places inside every sandbox.
const (
	Home      = "/home/agent"
	Workspace = Home + "/workspace"
	Guest     = private + "/guest"

	private = "/sandcastle"
)

// The agent's identity inside every sandbox.
const (
	UID      = 1000
	GID      = 1000
	Hostname = "sandcastle"
)

// Plan is a sandbox's files and environment.
type Plan struct {
	// Steps are taken in order, on an empty root.
	Steps []Step
	Env   []string
}

// Step puts one thing at Path. Neither Path nor a host path has a link in it, so
// any link that is met there has been planted since, and must not be followed.
type Step struct {
	Kind Kind
	Path string
	From string
}

// Kind is what a Step does.
type Kind uint8

// The kinds of Step.
const (
	ReadOnly  Kind = iota // shares the host path From
	Writable              // shares the host path From
	Device                // shares the host device From
	Link                  // a symbolic link to From
	File                  // a file that holds the text From
	Cover                 // hides what is at Path
	Pin                   // keeps the folder at Path from being renamed
	Scratch               // a writable folder in memory, of the size From if that is given
	Terminals             // a private devpts
)
