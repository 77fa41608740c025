package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/docker/go-units"

	"github.com/sandcastle-go/sandcastle/internal/turnstile"
	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// confinement closes the ways from the container to the rest of its machine, where
// the shared folders lie with nothing over them. The program has no seccomp filter.
var confinement = []string{
	// From a namespace of its own, any user can rename what is a mount point in ours.
	"--kernel-arg", "sysctl.user.max_user_namespaces=0",
	// The machine's first process obeys whoever reaches its vsock port.
	"--kernel-arg", "initcall_blacklist=vsock_loopback_init",
	// Root could name a program there for the kernel to run.
	"--read-only-path", "/sys",
	"--cap-drop", "MKNOD", "--cap-drop", "NET_RAW",
}

func create(ctx context.Context, c config, request sdk.CreateRequest) (_ sdk.Sandbox, err error) {
	c.Options.Image = cmp.Or(request.Image, c.Options.Image)
	p, err := makePlan(ctx, c)
	if err != nil {
		return nil, err
	}
	layout, err := mounts.Lay(p.mounts, p.bases, request)
	if err != nil {
		return nil, err
	}
	points, err := layout.MissingPoints()
	if err != nil {
		return nil, err
	}
	volumes, err := share(layout, p.guest, request.StateDir)
	if err != nil {
		return nil, err
	}
	if err := makePoints(points, request.StateDir); err != nil {
		return nil, err
	}

	box := &sandbox{program: p.program, name: containerName(request.ID), rootTurn: turnstile.New()}
	defer func() {
		if err != nil {
			_ = box.Close() // Destroy follows, and reports.
		}
	}()
	if box.first, err = connect(ctx, p.program, p.runArgs(request, volumes)...); err != nil {
		return nil, err
	}
	if box.agent, err = box.join(ctx); err != nil {
		return nil, err
	}
	box.Tunneler = box.agent.client
	if err := verify(ctx, box, layout); err != nil {
		return nil, err
	}
	if err := box.handOver(ctx, p.user(), append(layout.HomeParents(), home)); err != nil {
		request.Notify(fmt.Sprintf("the agent may be unable to write in its home (%v); build the image for user %d", err, p.uid))
	}
	return box, nil
}

func (p plan) runArgs(request sdk.CreateRequest, volumes []string) []string {
	args := slices.Concat([]string{
		"run", "--interactive", "--rm", "--progress", "none",
		"--name", containerName(request.ID), "--label", sandboxLabel + "=" + request.ID,
		"--platform", "linux/" + p.arch, "--memory", fmt.Sprint(p.memory/units.MiB, "M"),
		"--user", p.user(), "--workdir", workspace, "--entrypoint", guestPath, "--env", "HOME=" + home,
		// Shared files can show as root's, and git would then refuse the workspace.
		"--env", "GIT_CONFIG_PARAMETERS='safe.directory=*'",
	}, confinement, p.dnsFlags())
	if p.CPUs != 0 {
		args = append(args, "--cpus", strconv.Itoa(p.CPUs))
	}
	if request.NetworkMode == sdk.NetworkNone {
		p.Network = "none"
	}
	if p.Network != "" {
		args = append(args, "--network", p.Network)
	}
	for _, volume := range volumes {
		args = append(args, "--volume", volume)
	}
	return append(args, p.Image)
}

// handOver gives the agent those of the folders that it does not own.
func (s *sandbox) handOver(ctx context.Context, user string, dirs []string) error {
	others, err := script(ctx, s, `for dir; do [ -O "$dir" ] || echo "$dir"; done`, dirs...)
	if err != nil || others == "" {
		return err
	}
	_, err = output(ctx, s, sdk.Command{Argv: append([]string{"/bin/chown", "-h", user}, dirs...), Root: true})
	return err
}
