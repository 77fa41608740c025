package sdk

import (
	"context"
	"io"
	"time"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// SandboxProvider makes sandboxes. O is the struct of its options. Name,
// Isolation, Create and Destroy are required.
type SandboxProvider[O any] struct {
	// Name is up to 64 lower-case letters, digits, dashes and underscores.
	Name string
	// Summary is one line, for lists.
	Summary string
	// HostEnv names the host variables that the provider needs, such as its
	// engine's address. They enter no sandbox.
	HostEnv []string

	Isolation Isolation
	// Root and Terminal declare that those fields of [Command] are honoured.
	Root, Terminal bool
	// NetworkModes are the modes that the provider can enforce.
	NetworkModes []NetworkMode
	// DefaultNetworkMode is the one that the host applies when the user has chosen none.
	DefaultNetworkMode NetworkMode
	// Tunnels declares that each sandbox is a [Tunneler]. With [NetworkNone], that
	// lets the host enforce [NetworkPublic] and [NetworkAllow] through its own proxy.
	Tunnels bool
	// Limits declares that [CreateRequest.Limits] is honoured.
	Limits bool

	// Validate judges options without acting on them, since they may come from a
	// repository that is not trusted. An error refuses the run. The result names
	// each way in which they reach into the host, such as "mount /etc, writable";
	// the user agrees to these exact words.
	Validate func(config Config[O]) (powers []string, err error)
	// Check finds out, before anything is made, whether Create can work here.
	Check func(ctx context.Context, config Config[O]) error
	// Explain tells a person, a line for each fact, how the provider would work
	// here: which engine it found, what it would mount.
	Explain func(ctx context.Context, config Config[O]) ([]string, error)
	// Create makes a sandbox, which outlives ctx.
	Create func(ctx context.Context, config Config[O], request CreateRequest) (Sandbox, error)
	// Destroy removes a sandbox, and returns when none of its processes is left.
	// It follows [Sandbox.Close] or a failed Create, perhaps in a later process,
	// and succeeds if the sandbox is gone or never existed. The host waits a minute.
	Destroy func(ctx context.Context, config Config[O], sandbox SandboxRef) error

	// Attach connects to a sandbox that exists, perhaps from a later process or
	// beside another. One that has ended is a [FailureGone], and is never replaced.
	// A provider that has Attach honours [CreateRequest.Detached].
	Attach func(ctx context.Context, config Config[O], request AttachRequest) (Sandbox, error)
	// Extend is for a provider whose sandboxes end by themselves. It has one last at
	// least so long from now, or as long as it can, and returns when it will end.
	Extend func(ctx context.Context, config Config[O], sandbox SandboxRef, lifetime time.Duration) (time.Time, error)
	// List gives the sandboxes that any host has made where these options lead.
	List func(ctx context.Context, config Config[O]) ([]Listing, error)
	// ExposePort gives an address at which a port of the sandbox is reached.
	ExposePort func(ctx context.Context, config Config[O], sandbox SandboxRef, port uint16) (Endpoint, error)

	// BuildImage builds the image that sandboxes are made from, and returns its
	// name. RemoveImage removes it, if it exists; an empty name means what it does
	// in a [BuildRequest]. A provider has both or neither.
	BuildImage  func(ctx context.Context, config Config[O], request BuildRequest) (image string, err error)
	RemoveImage func(ctx context.Context, config Config[O], name string) (image string, removed bool, err error)
}

// Sandbox is a connection to a live sandbox.
type Sandbox interface {
	Executor
	Info() SandboxInfo
	// Close ends the connection and the commands that it started. It is called once:
	// before Destroy, when the host lets go, or when it has died. So it must not
	// remove files that hold work, and an isolated sandbox lasts a while longer.
	Close() error
}

// SandboxInfo is what the host needs to know of a sandbox.
type SandboxInfo struct {
	// Handle is stored by the host in a [SandboxRef]. It is opaque, should
	// carry a version, and must hold no secret.
	Handle []byte
	// Workspace and Home are absolute paths inside the sandbox, of folders that the
	// agent's user owns. The home is not in the workspace.
	Workspace, Home string
}

// CreateRequest describes the sandbox to make.
type CreateRequest struct {
	// ID is unique: up to 40 lower-case letters, digits and dashes. Name or label
	// the sandbox by it, so that Destroy finds it even without a handle.
	ID string
	// Workspace is the host folder that a bind-mount provider shares.
	Workspace string
	// Mounts are what else it must share or cover, parents first. The host's
	// safety rests on them: no command may undo, move or get under one.
	Mounts      []Mount
	NetworkMode NetworkMode
	// AllowHosts are for [NetworkAllow] and [NetworkPublic]. Each is a host name,
	// *.suffix or an address, with an optional :port (an IPv6 address is then in
	// brackets). One that cannot be enforced is a [FailureInvalid].
	AllowHosts []string
	// Limits that cannot be enforced are a [FailureUnavailable].
	Limits Limits
	// Image takes the place of the one that the options name. A provider whose
	// sandboxes are not made from container images ignores it.
	Image string
	// StateDir is a private host folder for the provider's files. The host
	// removes it after Destroy.
	StateDir string
	// Detached sandboxes belong to no process. One lasts until Destroy or, if the
	// provider has Extend, until Lifetime has passed with nobody connected. Zero is
	// for the provider's default.
	Detached bool
	Lifetime time.Duration
	// Notify tells the user something, such as what is taking long.
	Notify func(text string)
}

// Limits bound a whole sandbox. Zero is no limit, and where the provider's options
// have one too, the lower holds.
type Limits struct {
	// MemoryBytes has no swap beyond it.
	MemoryBytes int64
	// Processes counts their threads too.
	Processes int64
	CPUs      float64
	// TmpBytes is the size of /tmp.
	TmpBytes int64
	// Hardened commands have no capabilities or new privileges, and cannot ask for root.
	// Only the workspace, the home, /tmp, /dev/shm and writable mounts can be written.
	Hardened bool
}

// SandboxRef names a sandbox that Create was asked for.
type SandboxRef struct {
	ID string
	// Handle is empty if the host never received one.
	Handle []byte
	// StateDir is the one that Create had. An isolated provider must do without what
	// it left there, since the caller may be another machine.
	StateDir string
}

// AttachRequest names the sandbox to connect to.
type AttachRequest struct {
	SandboxRef
	Notify func(text string)
}

// Listing is a sandbox that exists.
type Listing struct {
	ID     string
	Handle []byte
	// State is the service's own word, such as "running".
	State string
	// EndsAt is zero if it has no end, or that is not known.
	CreatedAt, EndsAt time.Time
}

// Endpoint is where a port of a sandbox is reached.
type Endpoint struct {
	URL string
	// Headers are what each request must carry. With none, anyone who has the URL gets in.
	Headers map[string]string
}

// BuildRequest describes the image to build.
type BuildRequest struct {
	// Name is empty for the image that the options name, or else the provider's default.
	Name string
	// ContextDir is the host folder that the build may read. No .env, worktrees or
	// logs of a .sandcastle folder may enter the build.
	ContextDir string
	// Dockerfile is empty for the provider's usual file in ContextDir.
	Dockerfile string
	// Progress takes text for a person.
	Progress io.Writer
}

// Mount shares a host file or folder with a sandbox.
type Mount struct {
	Host string
	// Sandbox is absolute, or relative to the workspace. A mount at "." takes the place
	// of the workspace's own, which is how the host makes that read-only.
	Sandbox  string
	ReadOnly bool
}

// Isolation is how a sandbox is kept apart from the host.
type Isolation = pb.Isolation

const (
	// BindMount sandboxes share the folders in [CreateRequest], and no others.
	BindMount = pb.Isolation_ISOLATION_BIND_MOUNT
	// Isolated sandboxes share nothing; the host moves files in and out, with
	// the sandbox's own sh, git, tar and gzip.
	Isolated = pb.Isolation_ISOLATION_ISOLATED
	// Unconfined sandboxes run their commands on the host itself.
	Unconfined = pb.Isolation_ISOLATION_NONE
)

// NetworkMode is what a sandbox may reach.
type NetworkMode = pb.NetworkMode

const (
	// NetworkDefault leaves the choice to the provider.
	NetworkDefault = pb.NetworkMode_NETWORK_MODE_UNSPECIFIED
	// NetworkOpen is whatever the host or the engine can reach.
	NetworkOpen = pb.NetworkMode_NETWORK_MODE_OPEN
	// NetworkNone is only the sandbox's own loopback.
	NetworkNone = pb.NetworkMode_NETWORK_MODE_NONE
	// NetworkPublic is public addresses, and [CreateRequest.AllowHosts].
	NetworkPublic = pb.NetworkMode_NETWORK_MODE_PUBLIC
	// NetworkAllow is only [CreateRequest.AllowHosts].
	NetworkAllow = pb.NetworkMode_NETWORK_MODE_ALLOW
)
