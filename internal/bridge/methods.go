package bridge

import (
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
)

// Method is a method's name, with the types of its parameters and its result.
type Method[P, R any] string

// The methods.
const (
	HostStatus Method[None, Status] = "host.status"

	SessionCreate  Method[NewSession, Session] = "session.create"
	SessionAttach  Method[InSession, Session]  = "session.attach"
	SessionDetach  Method[InSession, None]     = "session.detach"
	SessionExtend  Method[Extension, Listing]  = "session.extend"
	SessionDestroy Method[InSession, Removal]  = "session.destroy"
	SessionList    Method[None, Listings]      = "session.list"

	FSRead  Method[FileRead, File]  = "fs.read"
	FSWrite Method[FileWrite, None] = "fs.write"
	FSList  Method[AtPath, Folder]  = "fs.list"

	RunStart  Method[NewRun, Run]  = "run.start"
	RunSignal Method[Signal, None] = "run.signal"
	RunResize Method[Resize, None] = "run.resize"
	RunCancel Method[Run, None]    = "run.cancel"

	StreamWrite Method[Write, None] = "stream.write"
	StreamAck   Method[Ack, None]   = "stream.ack"

	PortExpose Method[AtPort, Endpoint] = "port.expose"

	TunnelListen   Method[AtPort, AtPort]  = "tunnel.listen"
	TunnelUnlisten Method[AtPort, None]    = "tunnel.unlisten"
	TunnelAccept   Method[NewTunnel, None] = "tunnel.accept"
	TunnelDial     Method[NewTunnel, None] = "tunnel.dial"
	TunnelClose    Method[Tunnel, None]    = "tunnel.close"

	CheckpointCreate  Method[NewCheckpoint, checkpoint.Checkpoint] = "checkpoint.create"
	CheckpointList    Method[InSession, Checkpoints]               = "checkpoint.list"
	CheckpointRestore Method[Restoration, Restored]                = "checkpoint.restore"
)

// None is an empty object.
type None struct{}

// Status describes a server.
type Status struct {
	Protocol    int      `json:"protocol"`
	Version     string   `json:"version"`
	OS          string   `json:"os"`
	Arch        string   `json:"arch"`
	CPUs        int      `json:"cpus"`
	Profiles    []string `json:"profiles"`
	Methods     []string `json:"methods"`
	Sessions    int      `json:"sessions"`
	MaxSessions int      `json:"maxSessions"`
}

// InSession names a session, by the id of its sandbox.
type InSession struct {
	SandboxID string `json:"sandboxId"`
}

// NewSession is all that a client may say of a sandbox.
type NewSession struct {
	SandboxID string `json:"sandboxId,omitempty"`
	Profile   string `json:"profile,omitempty"`
	// NetworkMode "none" narrows the profile's, and "open" fails unless that is what it has.
	NetworkMode     string `json:"networkMode,omitempty"`
	LifetimeSeconds int64  `json:"lifetimeSeconds,omitempty"`
}

// Session is a sandbox that a connection is attached to.
type Session struct {
	SandboxID       string `json:"sandboxId"`
	Profile         string `json:"profile,omitempty"`
	Provider        string `json:"provider"`
	NetworkMode     string `json:"networkMode,omitempty"`
	Workspace       string `json:"workspace"`
	Home            string `json:"home"`
	LifetimeSeconds int64  `json:"lifetimeSeconds"`
}

// Extension asks for a session to last at least so long.
type Extension struct {
	SandboxID       string `json:"sandboxId"`
	LifetimeSeconds int64  `json:"lifetimeSeconds"`
}

// Removal says whether there was a session to remove.
type Removal struct {
	Removed bool `json:"removed"`
}

// Listing is a session that exists.
type Listing struct {
	SandboxID string    `json:"sandboxId"`
	Profile   string    `json:"profile,omitempty"`
	Attached  bool      `json:"attached"`
	CreatedAt time.Time `json:"createdAt"`
	// EndsAt is the earliest that it is collected.
	EndsAt time.Time `json:"endsAt"`
}

// Listings are a server's sessions.
type Listings struct {
	Sessions []Listing `json:"sessions"`
}

// AtPath names a place in a workspace.
type AtPath struct {
	SandboxID string `json:"sandboxId"`
	Path      string `json:"path,omitempty"`
}

// FileRead asks for a file.
type FileRead struct {
	AtPath
	Binary bool `json:"binary,omitempty"`
}

// FileWrite replaces a file.
type FileWrite struct {
	AtPath
	Content *Data `json:"content"`
}

// File is a file's content.
type File struct {
	Content Data `json:"content"`
}

// Folder is what is in one.
type Folder struct {
	Entries []Entry `json:"entries"`
}

// Entry is something in a folder.
type Entry struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// NewRun is a command to start. It has Command, which sh reads, or Argv.
type NewRun struct {
	SandboxID string `json:"sandboxId"`
	RunID     string `json:"runId,omitempty"`
	Command   string `json:"command,omitempty"`
	Argv      []Data `json:"argv,omitempty"`
	// Env holds NAME=value.
	Env          []Data `json:"env,omitempty"`
	Dir          Data   `json:"dir,omitzero"`
	Root         bool   `json:"root,omitempty"`
	KeepChildren bool   `json:"keepChildren,omitempty"`
	Bulk         bool   `json:"bulk,omitempty"`
	Terminal     *Size  `json:"terminal,omitempty"`
	// Stdin keeps the input open for [StreamWrite].
	Stdin  bool `json:"stdin,omitempty"`
	Binary bool `json:"binary,omitempty"`
	// Window is the credit that may be out without a [StreamAck]. Zero needs none.
	Window int `json:"window,omitempty"`
	// Watch asks for file events, and Artifacts for artifact events from that folder.
	Watch     bool   `json:"watch,omitempty"`
	Artifacts string `json:"artifacts,omitempty"`
}

// Run names a command of one connection's.
type Run struct {
	RunID string `json:"runId"`
	// SandboxID is not needed, but must be the run's if it is given.
	SandboxID string `json:"sandboxId,omitempty"`
}

// Size is a terminal's.
type Size struct {
	Columns uint16 `json:"columns"`
	Rows    uint16 `json:"rows"`
}

// Resize changes the size of a run's terminal.
type Resize struct {
	Run
	Size
}

// Signal asks a run to stop.
type Signal struct {
	Run
	Signal string `json:"signal"`
}

// The values of [Signal.Signal].
const (
	Interrupt = "interrupt"
	Terminate = "terminate"
)

// Write is input for a run or a tunnel. It is answered when that has taken it.
type Write struct {
	StreamID string `json:"streamId"`
	Data     Data   `json:"data,omitzero"`
	End      bool   `json:"end,omitempty"`
}

// Ack gives a run or a tunnel credit back.
type Ack struct {
	StreamID string `json:"streamId"`
	Credit   int    `json:"credit"`
}

// AtPort names a port of a sandbox's loopback.
type AtPort struct {
	SandboxID string `json:"sandboxId"`
	Port      uint16 `json:"port"`
}

// Endpoint is where an exposed port is reached.
type Endpoint struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	// BrowserURL needs no headers.
	BrowserURL string `json:"browserUrl,omitempty"`
}

// NewTunnel is a TCP connection to make or to wait for.
type NewTunnel struct {
	AtPort
	TunnelID string `json:"tunnelId"`
	Window   int    `json:"window,omitempty"`
}

// Tunnel names a TCP connection of one connection's.
type Tunnel struct {
	TunnelID string `json:"tunnelId"`
}

// NewCheckpoint describes a checkpoint to make.
type NewCheckpoint struct {
	SandboxID string            `json:"sandboxId"`
	Label     string            `json:"label,omitempty"`
	Summary   string            `json:"summary,omitempty"`
	Metadata  map[string]string `json:"metadata,omitempty"`
}

// Checkpoints are a session's, oldest first.
type Checkpoints struct {
	Checkpoints []checkpoint.Checkpoint `json:"checkpoints"`
}

// Restoration names a checkpoint by its id, its label or the start of its id.
type Restoration struct {
	SandboxID  string `json:"sandboxId"`
	Checkpoint string `json:"checkpoint"`
}

// Restored has the checkpoint that undoes a restore.
type Restored struct {
	Undo checkpoint.Checkpoint `json:"undo"`
}
