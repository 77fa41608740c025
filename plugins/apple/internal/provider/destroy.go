package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/plugins/apple/internal/cli"
	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// pointsFile lists the mount points that were made on the host. It is in the state
// folder before the container is started.
const pointsFile = "points-1.json"

func makePoints(points []mounts.Point, stateDir string) error {
	record, err := json.Marshal(points)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(stateDir, pointsFile), record, 0o600); err != nil {
		return err
	}
	for _, point := range points {
		if err := point.Make(); err != nil {
			return fmt.Errorf("making a mount point in %s: %w", point.Root, err)
		}
	}
	return nil
}

func destroy(ctx context.Context, c config, box sdk.SandboxRef) error {
	var record []byte
	if box.StateDir != "" {
		var err error
		if record, err = os.ReadFile(filepath.Join(box.StateDir, pointsFile)); err != nil && !files.Absent(err) {
			return err
		}
	}
	program, err := cli.Find(ctx, c.HostEnv, c.Repository)
	if err == nil {
		err = program.Delete(ctx, containerName(box.ID))
	}
	if err != nil && box.StateDir != "" && len(record) == 0 && len(box.Handle) == 0 {
		return context.Cause(ctx) // Create did not get as far as a container.
	}
	if err != nil {
		return err
	}
	var points []mounts.Point
	_ = json.Unmarshal(record, &points) // If it is cut short, none was made.
	mounts.RemovePoints(points)
	return nil
}

func list(ctx context.Context, c config) ([]sdk.Listing, error) {
	program, err := cli.Find(ctx, c.HostEnv, c.Repository)
	if err != nil {
		return nil, err
	}
	containers, err := program.List(ctx)
	var ours []sdk.Listing
	for _, found := range containers {
		if id := found.Configuration.Labels[sandboxLabel]; id != "" && found.Configuration.ID == containerName(id) {
			ours = append(ours, sdk.Listing{ID: id, Handle: []byte(handle), State: found.Status.State, CreatedAt: found.Configuration.CreationDate})
		}
	}
	return ours, err
}
