package checkpoint

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/inside"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	maxDetailsBytes = 64 << 10
	// maxRecordBytes stays below the 128 KiB that Linux allows one argument.
	maxRecordBytes = 120 << 10
	maxLogBytes    = 256 << 20
	idBytes        = 6
	treeBytes      = 20
)

//go:embed store.sh
var storeScript string

// Options describe a [Store].
type Options struct {
	// SandboxID goes into events. By default it is what the sandbox's method ID says.
	SandboxID string
	// Dir is the absolute path in the sandbox under which checkpoints are kept. By
	// default it is ~/.local/state/sandcastle/checkpoints.
	Dir string
	// OnEvent gets one event at a time, and must not call the store.
	OnEvent func(Event)
}

// Store is the checkpoints of one sandbox's workspace. It is safe for concurrent
// use, and any number may be open, in any process.
type Store struct {
	sandbox sdk.Executor
	options Options
	mu      sync.Mutex
}

// New runs nothing in the sandbox: the first call does.
func New(sandbox sdk.Executor, options Options) *Store {
	return &Store{sandbox: sandbox, options: options}
}

// Create saves the workspace's files, ignored ones aside.
func (s *Store) Create(ctx context.Context, details Details) (Checkpoint, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.create(ctx, details, "")
}

// create also saves whatever is in the way of the tree that is to be restored, if any.
func (s *Store) create(ctx context.Context, details Details, restoring string) (Checkpoint, error) {
	details.Reason = cmp.Or(details.Reason, Manual)
	if err := details.Reason.validate(); err != nil {
		return Checkpoint{}, err
	}
	if details.Parent != "" && !isHex(details.Parent, idBytes) {
		return Checkpoint{}, refusal.Errorf("the parent %.80q is not a checkpoint's id", details.Parent)
	}
	text, err := json.Marshal(record{Time: time.Now().UTC(), Details: details})
	if err != nil || details.size() > maxDetailsBytes || len(text) > maxRecordBytes {
		return Checkpoint{}, refusal.Errorf("a checkpoint's details are at most %d KiB, and %d KiB as JSON: shorten its summary or metadata", maxDetailsBytes>>10, maxRecordBytes>>10)
	}
	id := make([]byte, idBytes)
	rand.Read(id)
	made, err := s.run(ctx, nil, "create", hex.EncodeToString(id), details.Parent, string(text), restoring)
	if err == nil && len(made) != 1 {
		err = errors.New("the sandbox's answer cannot be read")
	}
	if err != nil {
		return Checkpoint{}, fmt.Errorf("making a checkpoint: %w", err)
	}
	s.emit(Created, made[0])
	return made[0], nil
}

// List returns the checkpoints, oldest first.
func (s *Store) List(ctx context.Context) ([]Checkpoint, error) {
	all, err := s.run(ctx, nil, "list")
	if err != nil {
		return nil, fmt.Errorf("listing the checkpoints: %w", err)
	}
	return all, nil
}

// Find returns the checkpoint with an id, or else the latest with that label, or else
// the only one whose id starts so. If there is none, the error is a [NotFoundError].
func (s *Store) Find(ctx context.Context, name string) (Checkpoint, error) {
	all, err := s.List(ctx)
	if err != nil {
		return Checkpoint{}, err
	}
	slices.Reverse(all)
	for _, fits := range []func(Checkpoint) bool{
		func(c Checkpoint) bool { return c.ID == name },
		func(c Checkpoint) bool { return c.Label == name && name != "" },
	} {
		if i := slices.IndexFunc(all, fits); i >= 0 {
			return all[i], nil
		}
	}
	all = slices.DeleteFunc(all, func(c Checkpoint) bool { return name == "" || !strings.HasPrefix(c.ID, name) })
	switch len(all) {
	case 0:
		return Checkpoint{}, refusal.Of(&NotFoundError{Name: name})
	case 1:
		return all[0], nil
	}
	return Checkpoint{}, refusal.Errorf("the ids of %d checkpoints start with %q: give more of it", len(all), name)
}

// Restore puts the files back as they were at the checkpoint that [Store.Find] finds.
// It first makes the checkpoint that undoes this, and returns that.
func (s *Store) Restore(ctx context.Context, name string) (undo Checkpoint, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	target, err := s.Find(ctx, name)
	if err != nil {
		return Checkpoint{}, err
	}
	undo, err = s.create(ctx, Details{Reason: Restore, Summary: "before restoring " + target.ID}, target.Tree)
	if err != nil {
		return Checkpoint{}, fmt.Errorf("%s was not restored: %w", target.ID, err)
	}
	if _, err := s.run(ctx, nil, "restore", target.ID, target.Tree, undo.Tree); err != nil {
		return undo, fmt.Errorf("restoring %s: %w; the files as they were are in the checkpoint %s", target.ID, err, undo.ID)
	}
	s.emit(Restored, target)
	return undo, nil
}

// PruneOptions choose the checkpoints to remove. The zero value chooses all.
type PruneOptions struct {
	// Reasons, if there are any, leave the checkpoints with other reasons alone.
	Reasons []Reason
	// Keep spares the latest so many of those chosen.
	Keep int
}

// Prune removes checkpoints, frees their room, and returns them.
func (s *Store) Prune(ctx context.Context, options PruneOptions) ([]Checkpoint, error) {
	if options.Keep < 0 {
		return nil, refusal.Errorf("the number of checkpoints to keep cannot be negative")
	}
	for _, reason := range options.Reasons {
		if err := reason.validate(); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	chosen, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	chosen = slices.DeleteFunc(chosen, func(c Checkpoint) bool {
		return len(options.Reasons) > 0 && !slices.Contains(options.Reasons, c.Reason)
	})
	if chosen = chosen[:max(0, len(chosen)-options.Keep)]; len(chosen) == 0 {
		return chosen, nil
	}
	var ids strings.Builder
	for _, c := range chosen {
		ids.WriteString(c.ID + "\n")
	}
	if _, err := s.run(ctx, strings.NewReader(ids.String()), "prune"); err != nil {
		return nil, fmt.Errorf("pruning the checkpoints: %w", err)
	}
	for _, c := range chosen {
		s.emit(Pruned, c)
	}
	return chosen, nil
}

func (s *Store) emit(kind EventKind, c Checkpoint) {
	if s.options.OnEvent != nil {
		s.options.OnEvent(Event{Kind: kind, Sandbox: inside.ID(s.sandbox, s.options.SandboxID), Time: time.Now().UTC(), Checkpoint: c})
	}
}

// record ends a line of the log, "ID TREE PARENT RECORD", whose start the sandbox writes.
type record struct {
	Time time.Time `json:"time"`
	Details
}

// run calls store.sh, and reads the lines of the log that it prints.
func (s *Store) run(ctx context.Context, stdin io.Reader, verb string, args ...string) ([]Checkpoint, error) {
	script := inside.Script{Text: storeScript, Args: append([]string{verb, s.options.Dir}, args...), Stdin: stdin}
	out, err := script.Output(ctx, s.sandbox, maxLogBytes)
	if err != nil {
		return nil, err
	}
	found := []Checkpoint{}
	for line := range strings.Lines(string(out)) {
		var r record
		// A crash may have cut a line, which must not hide the others.
		if f := strings.SplitN(line, " ", 4); len(f) == 4 && isHex(f[0], idBytes) && isHex(f[1], treeBytes) && json.Unmarshal([]byte(f[3]), &r) == nil {
			r.Parent = f[2]
			found = append(found, Checkpoint{ID: f[0], Tree: f[1], Time: r.Time, Details: r.Details})
		}
	}
	return found, nil
}

func isHex(text string, size int) bool {
	decoded, err := hex.DecodeString(text)
	return err == nil && len(decoded) == size
}
