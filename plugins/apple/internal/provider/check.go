package provider

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"github.com/sandcastle-go/sandcastle/plugins/apple/internal/cli"
	"github.com/sandcastle-go/sandcastle/plugins/internal/buildcontext"
	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// plan is the settings, with all that the host and the image add to them.
type plan struct {
	settings
	program *cli.Program
	// arch is the image's, and guest the host's copy of the guest for it.
	arch, guest string
}

func check(ctx context.Context, c config) error {
	_, err := makePlan(ctx, c)
	return err
}

// survey makes as much of a plan as needs no image.
func survey(ctx context.Context, c config) (p plan, err error) {
	if p.settings, err = parse(c); err != nil {
		return p, err
	}
	if p.program, err = cli.Find(ctx, c.HostEnv, c.Repository); err != nil {
		return p, err
	}
	return p, p.program.Ping(ctx)
}

// makePlan returns what it has found so far even with an error.
func makePlan(ctx context.Context, c config) (plan, error) {
	p, err := survey(ctx, c)
	if err != nil {
		return p, err
	}
	// Left to itself, `container run` would pull a missing image from Docker Hub.
	variants, err := p.program.Image(ctx, p.Image)
	if err != nil {
		return p, err
	}
	if len(variants) == 0 {
		return p, fmt.Errorf("there is no image %s; build it with:\n  %s\nor fetch one with `container image pull`, and set the option `image`", p.Image, p.buildCommand())
	}
	image, ok := choose(variants)
	if !ok {
		return p, sdk.Failf(sdk.FailureInvalid, "the image %s is for neither linux/arm64 nor linux/amd64; build it again with:\n  %s", p.Image, p.buildCommand())
	}
	p.arch = image.Platform.Architecture
	name, _, _ := strings.Cut(image.Config.Config.User, ":")
	if built, err := strconv.Atoi(name); err == nil && built != 0 && built != p.uid {
		return p, sdk.Failf(sdk.FailureInvalid,
			"the image %s was built for user %d, but the sandbox runs as user %d; build it again with:\n  %s", p.Image, built, p.uid, p.buildCommand())
	}
	p.guest, err = guest.Binary(p.arch)
	return p, err
}

// choose falls back on amd64, which runs under Rosetta.
func choose(variants []cli.Variant) (cli.Variant, bool) {
	for _, arch := range []string{runtime.GOARCH, "amd64"} {
		at := slices.IndexFunc(variants, func(v cli.Variant) bool { return v.Platform.OS == "linux" && v.Platform.Architecture == arch })
		if at >= 0 {
			return variants[at], true
		}
	}
	return cli.Variant{}, false
}

// buildCommand is what builds the image that the settings need.
func (s settings) buildCommand() string {
	command := "sandcastle apple build-image"
	if s.Image != buildcontext.DefaultImage(s.bases.Repository) {
		command += " --image-name " + s.Image
	}
	if s.UID != nil {
		command += fmt.Sprint(" --sandbox-opt uid=", s.uid)
	}
	if s.GID != nil {
		command += fmt.Sprint(" --sandbox-opt gid=", s.gid)
	}
	return command
}

// explain tells as much as it can find. Saying what is wrong is left to check.
func explain(ctx context.Context, c config) ([]string, error) {
	if _, err := parse(c); err != nil {
		return nil, err
	}
	p, _ := makePlan(ctx, c)
	if p.program == nil {
		return nil, context.Cause(ctx)
	}
	image := p.Image
	if p.arch != "" {
		image += " (" + p.arch + ")"
	}
	return []string{
		fmt.Sprintf("engine: container %s at %s", p.program.Version, p.program.Path),
		"image: " + image,
		"user: " + p.user(),
		"memory: " + units.BytesSize(float64(p.memory)),
	}, context.Cause(ctx)
}
