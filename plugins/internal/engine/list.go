package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func (k Kind) list(ctx context.Context, c config) ([]sdk.Listing, error) {
	e, err := k.connect(ctx, c)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	handle, err := record{Endpoint: e.endpoint}.handle()
	if err != nil {
		return nil, err
	}
	found, err := e.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", sandboxLabel))})
	if err != nil {
		return nil, fmt.Errorf("listing the containers: %w", err)
	}
	var all []sdk.Listing
	for _, box := range found {
		// Helpers have the label too.
		if id := box.Labels[sandboxLabel]; slices.Contains(box.Names, "/"+containerName(id, "")) {
			all = append(all, sdk.Listing{ID: id, Handle: handle, State: box.State, CreatedAt: time.Unix(box.Created, 0)})
		}
	}
	return all, nil
}

// ContainerList is the client's, but outlasts a fault of Podman's: it reads /proc for
// every container, and fails the whole listing if one of them exits meanwhile.
func (e *engine) ContainerList(ctx context.Context, options container.ListOptions) ([]container.Summary, error) {
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		found, err := e.Client.ContainerList(ctx, options)
		if err == nil || !e.podman || pause > 2*time.Second {
			return found, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(pause):
		}
	}
}
