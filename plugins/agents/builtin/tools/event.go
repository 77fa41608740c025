package tools

import "time"

// EventKind is what an [Event] reports.
type EventKind string

// The kinds of event.
const (
	FileRead        EventKind = "file-read"
	FileWritten     EventKind = "file-written"
	FileDeleted     EventKind = "file-deleted"
	CommandStarted  EventKind = "command-started"
	CommandFinished EventKind = "command-finished"
)

// Event is something that a [Set] did in its sandbox.
type Event struct {
	Kind    EventKind `json:"kind"`
	Sandbox string    `json:"sandbox"`
	Time    time.Time `json:"time"`
	// Path is a file's, relative to the workspace.
	Path    string `json:"path,omitempty"`
	Command string `json:"command,omitempty"`
	// Shell is the id of a command that runs in the background.
	Shell string `json:"shell,omitempty"`
	// ExitCode is that of a finished command, or -1 if it was stopped.
	ExitCode int `json:"exitCode,omitempty"`
}
