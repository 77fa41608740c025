package engine

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func (k Kind) attach(ctx context.Context, c config, request sdk.AttachRequest) (_ sdk.Sandbox, err error) {
	r, err := loadRecord(request.SandboxRef)
	if err != nil {
		return nil, err
	}
	e, err := k.reconnect(ctx, c, r)
	if err != nil {
		return nil, err
	}
	handle := request.Handle
	if r.Endpoint = e.endpoint; len(handle) == 0 {
		handle, err = r.handle()
	}
	var agent *link
	var root rootRecipe
	if err == nil {
		agent, root, err = e.join(ctx, request.ID, request.Notify)
	}
	if err != nil {
		_ = e.Close()
		return nil, err
	}
	return newSandbox(e, request.ID, handle, agent, root), nil
}

// join connects to a sandbox's container, and starts a detached one that has stopped,
// as it has after the host has restarted.
func (e *engine) join(ctx context.Context, sandboxID string, notify func(string)) (_ *link, root rootRecipe, err error) {
	name := containerName(sandboxID, "")
	box, err := e.ContainerInspect(ctx, name)
	switch {
	case errdefs.IsNotFound(err):
		return nil, root, sdk.Failf(sdk.FailureGone, "the engine has no container %s", name)
	case err != nil:
		return nil, root, fmt.Errorf("looking for the container %s: %w", name, err)
	case box.ContainerJSONBase == nil || box.Config == nil || box.State == nil || box.HostConfig == nil,
		box.Config.Labels[sandboxLabel] != sandboxID, json.Unmarshal([]byte(box.Config.Labels[rootLabel]), &root) != nil:
		return nil, root, sdk.Failf(sdk.FailureGone, "the container %s is not one that this Sandcastle made", name)
	case box.State.Status == container.StateRemoving, !box.State.Running && box.HostConfig.AutoRemove:
		return nil, root, sdk.Failf(sdk.FailureGone, "the container %s has ended", name)
	case !box.State.Running:
		notify(fmt.Sprintf("the container %s had stopped, and is started again", name))
		err = e.ContainerStart(ctx, box.ID, container.StartOptions{})
	}
	var agent *link
	if err == nil {
		agent, err = e.execGuest(ctx, box.ID)
	}
	if err != nil {
		return nil, root, fmt.Errorf("connecting to the container %s: %w", name, err)
	}
	return agent, root, nil
}
