package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/system"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// plan is the settings, with all that the engine and the image add to them.
type plan struct {
	settings
	image image.InspectResponse
	agent user
	// guest is the host's copy of the guest for the image's architecture.
	guest string
	// selinux and remapped are the engine's: it labels files, and it gives
	// containers ids that are nobody's on the host.
	selinux, remapped bool
}

func (k Kind) check(ctx context.Context, c config) error {
	s, err := parse(c, nil)
	if err != nil {
		return err
	}
	e, err := k.connect(ctx, c.HostEnv)
	if err != nil {
		return err
	}
	defer e.Close()
	_, err = k.plan(ctx, e, s)
	return err
}

func (k Kind) plan(ctx context.Context, e *engine, s settings) (plan, error) {
	info, err := e.Info(ctx)
	if err != nil {
		return plan{}, fmt.Errorf("asking the %s engine about itself: %w", k.Name, err)
	}
	if info.OSType != "linux" {
		return plan{}, sdk.Failf(sdk.FailureUnavailable, "the %s engine runs %s containers; switch it to Linux containers", k.Name, info.OSType)
	}
	agent, mapped := chooseUser(s, hostUser(), hasSecurity(info, "rootless"))
	p := plan{settings: s, agent: agent, selinux: hasSecurity(info, "selinux"), remapped: hasSecurity(info, "userns")}

	buildFor := agent
	if mapped {
		buildFor = user{usualID, usualID}
	}
	build := fmt.Sprintf("%s build -t %s --build-arg AGENT_UID=%d --build-arg AGENT_GID=%d .sandcastle", k.Name, s.Image, buildFor.uid, buildFor.gid)
	p.image, err = e.ImageInspect(ctx, s.Image)
	if errdefs.IsNotFound(err) {
		return p, fmt.Errorf("there is no image %s; build it with:\n  %s\nor set the option `image` to one that the engine has", s.Image, build)
	}
	if err != nil {
		return p, fmt.Errorf("reading the image %s: %w", s.Image, err)
	}
	if uid, ok := p.imageUser(); ok && uid != agent.uid && !mapped {
		return p, sdk.Failf(sdk.FailureInvalid,
			"the image %s was built for user %d, but the sandbox runs as user %d; build it again with:\n  %s", s.Image, uid, agent.uid, build)
	}
	if p.guest, err = guest.Binary(p.image.Architecture); err != nil {
		return p, fmt.Errorf("the image %s is for %s: %w", s.Image, p.image.Architecture, err)
	}
	return p, nil
}

func (p plan) imageUser() (uid int, ok bool) {
	if p.image.Config == nil {
		return 0, false
	}
	return numericUser(p.image.Config.User)
}

func hasSecurity(info system.Info, name string) bool {
	for _, option := range info.SecurityOptions {
		if first, _, _ := strings.Cut(option, ","); first == "name="+name {
			return true
		}
	}
	return false
}

var notInTag = regexp.MustCompile(`[^a-z0-9_.-]`)

// defaultImage names a repository's image after its folder.
func defaultImage(repository string) string {
	const maxTag = 128
	tag := notInTag.ReplaceAllString(strings.ToLower(filepath.Base(repository)), "-")
	if tag = strings.TrimLeft(tag, ".-"); tag == "" {
		tag = "local"
	}
	return "sandcastle:" + tag[:min(len(tag), maxTag)]
}
