package privategit

import (
	"context"
	"os"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

// These are for a sandbox that has a copy of the directory, instead of a mount.

// Shared is the folder that a sandbox sees. Whatever is in it may be the agent's.
func (d *Dir) Shared() string { return d.file(sharedName) }

// Given lists the objects that the host's refs in the directory lead to.
func (d *Dir) Given() ([]string, error) {
	text, err := os.ReadFile(d.file(seedName))
	return distinct(parseRefs(text)), err
}

// DropIdleIndex removes the index, which such a sandbox keeps for itself, unless it
// holds a half-done operation.
func (d *Dir) DropIdleIndex() error {
	if d.Operation() != "" {
		return nil
	}
	return os.RemoveAll(d.file(sharedName, "index"))
}

// RestoreIndex undoes DropIdleIndex, from the host's working tree.
func (d *Dir) RestoreIndex(ctx context.Context) error {
	if files.Exists(d.file(sharedName, "index")) {
		return nil
	}
	return d.giveIndex(ctx, "HEAD")
}
