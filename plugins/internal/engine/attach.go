package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Podman's detach keys cannot be switched off for an exec. It holds a first key back
// until more follows, so a stream adds an empty frame to one that ends in it. And it
// detaches only if each key comes alone, which for so many they never do.
const detachKey = 0x10

var detachKeys = strings.Repeat("ctrl-p,", 31) + "ctrl-p"

// startDetached starts a container that needs no connection, and connects to it.
func (e *engine) startDetached(ctx context.Context, s spec, warn func(string)) (*link, error) {
	id, err := e.make(ctx, s, warn)
	if err != nil {
		return nil, err
	}
	if err := e.ContainerStart(ctx, id, container.StartOptions{}); err != nil {
		return nil, err
	}
	return e.execGuest(ctx, id)
}

// execGuest starts one more guest in a running container. It ends with its input.
func (e *engine) execGuest(ctx context.Context, name string) (*link, error) {
	exec, err := e.ContainerExecCreate(ctx, name, container.ExecOptions{
		Cmd: []string{guestPath}, AttachStdin: true, AttachStdout: true, AttachStderr: true, DetachKeys: detachKeys,
	})
	if err != nil {
		return nil, err
	}
	attached, err := e.ContainerExecAttach(ctx, exec.ID, container.ExecAttachOptions{})
	if err != nil {
		return nil, err
	}
	stream := newStream(attached)
	stream.padded = e.podman
	return newLink(ctx, stream)
}

func (k Kind) attach(ctx context.Context, c config, request sdk.AttachRequest) (_ sdk.Sandbox, err error) {
	r, err := loadRecord(request.SandboxRef)
	if err != nil {
		return nil, err
	}
	var e *engine
	if r.Endpoint.Host != "" {
		e, err = k.dial(ctx, c, r.Endpoint)
	} else {
		e, err = k.connect(ctx, c)
	}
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
