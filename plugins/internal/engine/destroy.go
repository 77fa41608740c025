package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"

	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// leaveLimit is how long a container has to go by itself before it is killed.
const leaveLimit = time.Second

func (k Kind) destroy(ctx context.Context, c config, request sdk.SandboxRef) error {
	r, err := loadRecord(request)
	if err != nil {
		return err
	}
	e, err := k.reconnect(ctx, c, r)
	if err != nil && r.Endpoint.Host == "" {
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
	mounts.RemovePoints(r.MountPoints)
	return nil
}

// awaitLeaving gives Docker time to remove a container whose guest has lost its input.
// Killing it meanwhile would only set the runtime's programs against each other.
func (e *engine) awaitLeaving(ctx context.Context, name string) {
	if e.podman {
		return // Its own clean-up is a separate process, which may leave the container.
	}
	ctx, cancel := context.WithTimeout(ctx, leaveLimit)
	defer cancel()
	_, _ = e.wait(ctx, name, container.WaitConditionRemoved) // Whether it has gone shows in removeAll.
}

// removeAll returns when the engine has no container of a sandbox.
func (e *engine) removeAll(ctx context.Context, sandboxID string) error {
	found, err := e.ContainerList(ctx, container.ListOptions{
		All: true, Filters: filters.NewArgs(filters.Arg("label", sandboxLabel+"="+sandboxID)),
	})
	if err != nil {
		return fmt.Errorf("looking for the containers of sandbox %s: %w", sandboxID, err)
	}
	// Podman keeps a container for as long as a helper shares its namespaces, and
	// a helper's name is the sandbox's with more at the end.
	slices.SortFunc(found, func(a, b container.Summary) int { return slices.Compare(b.Names, a.Names) })
	for _, c := range found {
		err = errors.Join(err, e.remove(ctx, c.ID))
	}
	return err
}

// remove kills a container and returns when it is gone.
func (e *engine) remove(ctx context.Context, name string) error {
	err := e.ContainerRemove(ctx, name, container.RemoveOptions{Force: true, RemoveVolumes: true})
	// The engine may have begun to remove it by itself.
	if e.podman {
		err = e.removeAgain(ctx, name, err)
	} else if errdefs.IsConflict(err) {
		_, err = e.wait(ctx, name, container.WaitConditionRemoved)
	}
	if err != nil && !errdefs.IsNotFound(err) {
		return fmt.Errorf("removing the container %s: %w", name, err)
	}
	return nil
}

// removeAgain outlasts a race with Podman's own clean-up, which is a separate
// process and shows as any of several errors with no status of their own.
func (e *engine) removeAgain(ctx context.Context, name string, err error) error {
	for pause := 10 * time.Millisecond; err != nil && !errdefs.IsNotFound(err) && pause < 2*time.Second; pause *= 2 {
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
		err = e.ContainerRemove(ctx, name, container.RemoveOptions{Force: true, RemoveVolumes: true})
	}
	return err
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
