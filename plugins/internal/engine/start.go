package engine

import (
	"context"
	"time"

	"github.com/docker/docker/api/types/container"
)

const createLimit = 2 * time.Minute

// create makes a container, and returns its id.
func (e *engine) create(ctx context.Context, s spec, warn func(string)) (string, error) {
	// The engine finishes a request that we abandon, and Destroy could then look
	// for the container before it exists.
	createCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), createLimit)
	defer cancel()
	ask := e.createDocker
	if e.podman {
		ask = e.createPodman
	}
	made, err := ask(createCtx, s)
	for _, warning := range made.Warnings {
		warn(warning)
	}
	return made.ID, err
}

// start makes a container and starts it, attached from its first byte.
func (e *engine) start(ctx context.Context, s spec, warn func(string)) (*stream, error) {
	id, err := e.create(ctx, s, warn)
	if err != nil {
		return nil, err
	}
	attach := e.attachDocker
	if e.podman {
		attach = e.attachPodman
	}
	attached, err := attach(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := e.ContainerStart(ctx, id, container.StartOptions{}); err != nil {
		attached.Close()
		return nil, err
	}
	return newStream(attached), nil
}

// startDetached starts a container that needs no connection, and connects to it.
func (e *engine) startDetached(ctx context.Context, s spec, warn func(string)) (*link, error) {
	id, err := e.create(ctx, s, warn)
	if err != nil {
		return nil, err
	}
	if err := e.ContainerStart(ctx, id, container.StartOptions{}); err != nil {
		return nil, err
	}
	return e.execGuest(ctx, id)
}
