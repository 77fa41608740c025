package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func (k Kind) create(ctx context.Context, c config, request sdk.CreateRequest) (_ sdk.Sandbox, err error) {
	c.Options.Image = cmp.Or(request.Image, c.Options.Image)
	s, err := parse(c, request.Mounts)
	if err == nil {
		err = s.tighten(request.Limits)
	}
	if err != nil {
		return nil, err
	}
	e, err := k.connect(ctx, c)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = e.Close()
		}
	}()
	p, err := k.plan(ctx, e, s)
	if err != nil {
		return nil, err
	}
	l, handle, err := p.prepareHost(request, e.endpoint)
	if err != nil {
		return nil, err
	}
	imageID, err := e.imageFor(ctx, p, request)
	if err != nil {
		return nil, err
	}
	spec := p.sandboxSpec(request, imageID, l)
	root := p.rootRecipe(request.ID, spec, l)
	if spec.config.Labels[rootLabel], err = root.encode(); err != nil {
		return nil, err
	}
	start := e.startGuest
	if request.Detached {
		start = e.startDetached
	}
	agent, err := start(ctx, spec, request.Notify)
	if err != nil {
		return nil, k.explainStart(err, e.endpoint)
	}
	if err := e.confirmLimits(ctx, spec.name, request.Limits); err != nil {
		agent.close()
		return nil, err
	}
	box := newSandbox(e, request.ID, handle, agent, root)
	box.owned = !request.Detached
	if dirs := l.HomeParents(); len(dirs) > 0 && p.agent.uid != 0 {
		if err := box.handOver(ctx, p.agent, dirs); err != nil {
			request.Notify(fmt.Sprintf("the agent may be unable to write in %s (%v); make these folders in the image", strings.Join(dirs, ", "), err))
		}
	}
	return box, nil
}

// prepareHost makes the host's files that the container mounts, or mounts on.
func (p plan) prepareHost(request sdk.CreateRequest, endpoint Endpoint) (l layout, handle []byte, err error) {
	// The state folder is beside the repository's own files, so an engine in a VM
	// shares it, as it may not the folder that Sandcastle is installed in. Mounting
	// it is faster than the archive API, and works on a read-only container.
	guestCopy := filepath.Join(request.StateDir, "guest")
	if l, err = p.layout(request, guestCopy); err != nil {
		return l, nil, err
	}
	if err := p.nameLoopback(request, &l); err != nil {
		return l, nil, err
	}
	points, err := l.MissingPoints()
	if err != nil {
		return l, nil, err
	}
	if handle, err = (record{Endpoint: endpoint, MountPoints: points}).save(request.StateDir); err != nil {
		return l, nil, err
	}
	for _, point := range points {
		if err := point.Make(); err != nil {
			return l, nil, fmt.Errorf("making a mount point in %s: %w", point.Root, err)
		}
	}
	return l, handle, copyProgram(p.guest, guestCopy)
}

func copyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	// The agent may be another user, whatever the umask is.
	return errors.Join(err, target.Chmod(0o755), target.Close())
}

// explainStart recognises an engine with other files than ours. The guest's copy
// is new, so such an engine finds nothing there, or makes a folder in its place.
func (k Kind) explainStart(err error, endpoint Endpoint) error {
	for _, sign := range []string{"bind source path does not exist", "mounts denied", "is not shared from the host", guestPath + `": is a directory`, "statfs /"} {
		if strings.Contains(strings.ToLower(err.Error()), sign) {
			return sdk.Failf(sdk.FailureInvalid,
				"the %s engine at %s cannot see the worktree or another shared path (%v); use an engine on this machine, or share the repository's folder with the engine's VM",
				k.Name, endpoint.Host, err)
		}
	}
	return fmt.Errorf("the %s container did not start: %w", k.Name, err)
}

// handOver gives the agent folders that the engine may have made for root.
func (s *sandbox) handOver(ctx context.Context, agent user, dirs []string) error {
	output := tail.New(maxComplaint)
	exit, err := s.execAsRoot(ctx, sdk.Command{
		Argv:   append([]string{"/bin/chown", "-h", agent.String()}, dirs...),
		Stdout: output, Stderr: output,
	})
	if err == nil && exit.Code != 0 {
		err = errors.New(output.String())
	}
	return err
}
