package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"

	"github.com/sandcastle-go/sandcastle/plugins/internal/buildcontext"
	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// plan is the settings, with all that the engine and the image add to them.
type plan struct {
	settings
	traits
	podman bool
	image  image.InspectResponse
	agent  user
	// mapped is set where the engine chose the agent's ids, not the user or the
	// host, so that the image need not have been built for them.
	mapped bool
	// keepID has the engine make the agent's ids stand for the host user's.
	keepID bool
	// guest is the host's copy of the guest for the image's architecture.
	guest string
}

// check makes a plan, and nothing of it.
func (k Kind) check(ctx context.Context, c config) error {
	s, err := parse(c, nil)
	if err != nil {
		return err
	}
	e, err := k.connect(ctx, c)
	if err != nil {
		return err
	}
	defer e.Close()
	_, err = k.plan(ctx, e, s)
	return err
}

// survey makes as much of a plan as needs no image.
func (k Kind) survey(ctx context.Context, e *engine, s settings) (plan, error) {
	found, err := e.traits(ctx)
	if err != nil {
		return plan{}, fmt.Errorf("asking the %s engine about itself: %w", k.Name, err)
	}
	if found.os != "linux" {
		return plan{}, sdk.Failf(sdk.FailureUnavailable, "the %s engine runs %s containers; switch it to Linux containers", k.Name, found.os)
	}
	p := plan{settings: s, traits: found, podman: k.Podman}
	// User 0 stands for the host's user as it is.
	p.keepID = k.Podman && p.rootless && (s.UID == nil || *s.UID != 0)
	switch {
	case p.keepID:
		p.agent, _ = chooseUser(s, user{usualID, usualID})
		p.mapped = s.UID == nil
	case p.rootless:
		p.agent, p.mapped = chooseUser(s, user{})
	default:
		p.agent, p.mapped = chooseUser(s, hostUser())
	}
	return p, nil
}

// plan returns what it has found so far even with an error.
func (k Kind) plan(ctx context.Context, e *engine, s settings) (plan, error) {
	p, err := k.survey(ctx, e, s)
	if err != nil {
		return p, err
	}
	p.image, err = e.inspectImage(ctx, s.Image)
	if errdefs.IsNotFound(err) {
		return p, fmt.Errorf("there is no image %s; build it with:\n  %s\nor set the option `image` to one that the engine has", s.Image, k.buildCommand(s))
	}
	if err != nil {
		return p, fmt.Errorf("reading the image %s: %w", s.Image, err)
	}
	built, numeric := p.imageUser()
	if p.keepID && numeric && built.uid != 0 {
		p.agent, _ = chooseUser(s, user{built.uid, cmp.Or(built.gid, built.uid)})
	}
	if numeric && built.uid != p.agent.uid && !p.mapped {
		return p, sdk.Failf(sdk.FailureInvalid,
			"the image %s was built for user %d, but the sandbox runs as user %d; build it again with:\n  %s", s.Image, built.uid, p.agent.uid, k.buildCommand(s))
	}
	if p.guest, err = guest.Binary(p.image.Architecture); err != nil {
		return p, fmt.Errorf("the image %s is for %s: %w", s.Image, p.image.Architecture, err)
	}
	return p, nil
}

// buildCommand is what builds the image that the settings need.
func (k Kind) buildCommand(s settings) string {
	command := "sandcastle " + k.Name + " build-image"
	if s.Image != buildcontext.DefaultImage(s.bases.Repository) {
		command += " --image-name " + s.Image
	}
	if s.UID != nil {
		command += fmt.Sprint(" --sandbox-opt uid=", *s.UID)
	}
	if s.GID != nil {
		command += fmt.Sprint(" --sandbox-opt gid=", *s.GID)
	}
	return command
}

func (p plan) imageUser() (user, bool) {
	if p.image.Config == nil {
		return user{}, false
	}
	return numericUser(p.image.Config.User)
}
