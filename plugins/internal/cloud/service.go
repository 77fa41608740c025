// Package cloud is the sandbox provider that the hosted services share: leases,
// retries, and commands run through the guest. A service adds only its client.
package cloud

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// The labels of each sandbox. Their values are letters, digits and dashes.
const (
	// LabelOurs is always "1", for services that filter by one exact label.
	LabelOurs = "sandcastle"
	// LabelID is [sdk.CreateRequest.ID].
	LabelID = "sandcastle-id"
	// labelLifetime is in seconds, so that any later host keeps the same lease.
	labelLifetime = "sandcastle-lifetime"
)

// NamePrefix and an id make a sandbox's name, which finds it before its key is known.
const NamePrefix = "sandcastle-"

// ErrNotFound is from [Service.Find].
var ErrNotFound = errors.New("there is no such sandbox")

// Service is a client for one account. Its errors come from an [API], wrapped or not.
type Service interface {
	// Create asks once, with a [Request] that is not Repeatable.
	Create(ctx context.Context, spec Spec) (Box, error)
	// Find looks a sandbox up without starting it: by its key, or if that is empty by
	// LabelID or a name made from the id. One that was deleted is [ErrNotFound].
	Find(ctx context.Context, id, key string) (Box, error)
	// List returns a page of the sandboxes that have LabelOurs. The cursor before the
	// first page and after the last is empty.
	List(ctx context.Context, cursor string) (page []Record, next string, err error)
}

// Spec is what a new sandbox needs besides the user's options.
type Spec struct {
	ID       string
	Labels   map[string]string
	Lifetime time.Duration
	Network  Asked
	// Image, if it is set, takes the place of the options' image or snapshot.
	Image string
}

// Box is one sandbox, as it was when it was made or found.
type Box interface {
	Record() Record
	// Extend has it end no sooner than lifetime from now, or as late as it can. It is
	// called only on a Box just found to end sooner or never, and again if the answer is lost.
	Extend(ctx context.Context, lifetime time.Duration) (end time.Time, err error)
	// Delete may return before the sandbox has gone.
	Delete(ctx context.Context) error
	Expose(ctx context.Context, port uint16) (sdk.Endpoint, error)

	// Start runs a line of sh as the sandbox's user, with its input open and no time
	// limit. The line holds no secret and no single quote, and does no harm if run twice.
	Start(ctx context.Context, script string) (Process, error)
	// Upload writes a file of a few megabytes that the user can read, and makes its
	// folder. Download fills data from the start of one. Both are Repeatable.
	Upload(ctx context.Context, path string, data []byte) error
	Download(ctx context.Context, path string, data []byte) error
}

// Sleeper is a [Box] that can be [Asleep].
type Sleeper interface {
	// Wake may return before the sandbox runs.
	Wake(ctx context.Context, lifetime time.Duration) error
}

// Process is a script that was started. It outlives the context of [Box.Start].
// Both ways its text may be lost, repeated or replayed without harm.
type Process interface {
	// Output follows both its outputs as plain text, the first time from the start,
	// until it exits, the stream drops or ctx ends. Then it may be called again.
	Output(ctx context.Context) (io.ReadCloser, error)
	// Send writes whole lines, up to 512 KiB, to its input. It is Repeatable.
	Send(ctx context.Context, lines []byte) error
	Exited(ctx context.Context) (bool, error)
	// Release frees whatever is kept for it, here or at the service.
	Release(ctx context.Context)
}

// Record is what the service says of a sandbox.
type Record struct {
	// Key is the service's own name for it.
	Key    string
	Labels map[string]string
	Phase  Phase
	// State is the service's word for the phase, and Reason why it failed, if it says.
	State, Reason string
	// EndsAt is zero if it has no end. Both are by the host's clock: see [API.HostTime].
	CreatedAt, EndsAt time.Time
}

// Phase is what a state means for commands.
type Phase int

// The phases.
const (
	Changing Phase = iota // on its way to another
	Running
	Asleep // stopped, with its files
	Ending // past use, but its processes may still run
	Ended  // and its files with it
)
