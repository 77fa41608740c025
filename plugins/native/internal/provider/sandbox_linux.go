package provider

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/internal/limits"
	"github.com/sandcastle-go/sandcastle/plugins/native/internal/confine"
	"github.com/sandcastle-go/sandcastle/plugins/native/internal/view"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// handle is only a version: all that Destroy needs is in the state folder.
const handle = "1"

var findGuest = guest.Binary

type sandbox struct {
	*guest.Client
	// leave follows the end of its processes.
	leave func() error
}

func check(context.Context, config) error {
	if err := confine.Probe(); err != nil {
		return unavailable(err.Error())
	}
	_, err := findGuest(runtime.GOARCH)
	return err
}

func create(ctx context.Context, config config, request sdk.CreateRequest) (sdk.Sandbox, error) {
	if !filepath.IsAbs(request.Workspace) || !filepath.IsAbs(request.StateDir) {
		return nil, sdk.Failf(sdk.FailureInvalid, "a native sandbox needs a workspace and a state folder, as absolute paths")
	}
	r := recipe{Workspace: request.Workspace, Mounts: request.Mounts, NetworkMode: request.NetworkMode}
	chosen, err := limitsOf(config)
	if err == nil {
		r.Limits, err = limits.Tighten(chosen, request.Limits)
	}
	if err != nil {
		return nil, err
	}
	state := state(request.StateDir)
	lock, err := state.prepare()
	if err != nil {
		return nil, fmt.Errorf("preparing the sandbox's folders: %w", err)
	}
	if request.Detached {
		if err := errors.Join(state.save(r), lock.Close()); err != nil {
			return nil, err
		}
		return attach(ctx, config, sdk.AttachRequest{SandboxRef: sdk.SandboxRef{ID: request.ID, StateDir: request.StateDir}})
	}
	defer lock.Close()
	client, err := enter(ctx, config, state, r, lock)
	if err != nil {
		return nil, err
	}
	return &sandbox{Client: client, leave: state.markEnded}, nil
}

// enter starts a guest in new namespaces, which holds the lock for as long as it lives.
func enter(ctx context.Context, config config, state state, r recipe, lock *os.File) (*guest.Client, error) {
	program, err := findGuest(runtime.GOARCH)
	if err != nil {
		return nil, err
	}
	process, err := start(r.NetworkMode, lock)
	if err != nil {
		return nil, err
	}
	groups, rest, err := state.bound(process.PID(), r.Limits)
	if err != nil {
		return nil, errors.Join(err, process.Close())
	}
	// The plan is made while the process starts up.
	plan, err := view.Build(view.Host{
		Env: config.HostEnv, Root: os.Geteuid() == 0,
		Repository: config.Repository, Workspace: r.Workspace, StateDir: string(state),
		PrivateHome: state.home(), PrivateTmp: state.tmp(), TmpBytes: r.Limits.TmpBytes, Hardened: r.Limits.Hardened, Guest: program, Cgroups: groups,
		Required: r.Mounts, Options: mountsOf(config.Options),
	})
	if err != nil {
		return nil, errors.Join(err, process.Close())
	}
	go process.Enter(plan, rest)
	client, err := guest.Connect(ctx, process)
	if err != nil {
		if complaint := process.Complaint(); complaint != "" && ctx.Err() == nil {
			err = errors.New(complaint)
		}
		return nil, fmt.Errorf("making the native sandbox: %w", err)
	}
	return client, nil
}

func start(network sdk.NetworkMode, lock *os.File) (*confine.Process, error) {
	// A mode that this build does not know gets the least.
	process, err := confine.Start(network != sdk.NetworkDefault && network != sdk.NetworkOpen, lock)
	if err != nil {
		if cause := confine.Probe(); cause != nil {
			return nil, unavailable(cause.Error())
		}
		return nil, fmt.Errorf("starting the native sandbox: %w", err)
	}
	return process, nil
}

func (s *sandbox) Info() sdk.SandboxInfo {
	return sdk.SandboxInfo{Handle: []byte(handle), Workspace: view.Workspace, Home: view.Home}
}

func (s *sandbox) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	if cmd.Root {
		return sdk.Exit{}, sdk.Failf(sdk.FailureInvalid, "the native sandbox has no root: do without sudo, or use --sandbox docker")
	}
	return s.Client.Exec(ctx, cmd)
}

func (s *sandbox) Close() error {
	if err := s.Client.Close(); err != nil {
		return err
	}
	return s.leave()
}

func destroy(ctx context.Context, _ config, request sdk.SandboxRef) error {
	if !filepath.IsAbs(request.StateDir) {
		return nil // Create refuses such a request.
	}
	state := state(request.StateDir)
	if err := state.forget(); err != nil {
		return err
	}
	if err := state.awaitEnd(ctx); err != nil {
		return fmt.Errorf("sandbox %s: %w", request.ID, err)
	}
	return errors.Join(state.removeGroups(ctx), state.removeFolders())
}
