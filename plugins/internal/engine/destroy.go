package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func (k Kind) destroy(ctx context.Context, c config, request sdk.DestroyRequest) error {
	r, err := loadRecord(request)
	if err != nil {
		return err
	}
	var e *engine
	if r.Endpoint.Host != "" {
		e, err = k.dial(ctx, r.Endpoint)
	} else if e, err = k.connect(ctx, c.HostEnv); err != nil {
		// With no record, Create got no further than this either.
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	defer e.Close()
	if err := e.removeAll(ctx, request.ID); err != nil {
		return err
	}
	removePoints(r.MountPoints)
	return nil
}

// removeAll returns when the engine has no container of a sandbox.
func (e *engine) removeAll(ctx context.Context, sandboxID string) error {
	found, err := e.ContainerList(ctx, container.ListOptions{
		All: true, Filters: filters.NewArgs(filters.Arg("label", sandboxLabel+"="+sandboxID)),
	})
	if err != nil {
		return fmt.Errorf("looking for the containers of sandbox %s: %w", sandboxID, err)
	}
	for _, c := range found {
		err = errors.Join(err, e.remove(ctx, c.ID))
	}
	return err
}

// remove kills a container and returns when it is gone.
func (e *engine) remove(ctx context.Context, name string) error {
	err := e.ContainerRemove(ctx, name, container.RemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsConflict(err) { // The engine has begun to remove it by itself.
		_, err = e.wait(ctx, name, container.WaitConditionRemoved)
	}
	if err != nil && !errdefs.IsNotFound(err) {
		return fmt.Errorf("removing the container %s: %w", name, err)
	}
	return nil
}

func (e *engine) wait(ctx context.Context, name string, until container.WaitCondition) (code int64, err error) {
	results, failures := e.ContainerWait(ctx, name, until)
	select {
	case result := <-results:
		if result.Error != nil && result.Error.Message != "" {
			return 0, errors.New(result.Error.Message)
		}
		return result.StatusCode, nil
	case err := <-failures:
		return 0, err
	}
}
