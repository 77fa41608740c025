package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/registry"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// acquisition is options on their way to a detached sandbox. It holds the provider's
// plugin until it is closed.
type acquisition struct {
	AcquireOptions
	request *request
	// configDir has the .sandcastle that applies, if one does.
	configDir string
	env       environment.Vars

	// record describes the sandbox, and is in the registry if recorded is set.
	record   registry.Record
	recorded bool
}

// open reads the settings, and has choose open the provider.
func (a *acquisition) open(ctx context.Context, choose func(context.Context) error) error {
	if err := a.configure(ctx); err != nil {
		return err
	}
	return choose(ctx)
}

// prepare is open, and then gathers the variables for the sandbox's commands.
func (a *acquisition) prepare(ctx context.Context, choose func(context.Context) error) error {
	if err := a.open(ctx, choose); err != nil {
		return err
	}
	r := a.request
	file, err := r.envFile()
	if err != nil {
		return refusal.Of(err)
	}
	if err := r.fetchSecrets(ctx); err != nil {
		return err
	}
	vars, missing := file.Resolve()
	a.env = environment.Merge(environment.Terminal(), vars, r.fetched, r.sandbox.options.Env, r.Env)
	for _, name := range missing {
		if a.env[name] == "" {
			r.warnings = append(r.warnings, fmt.Sprintf("%s is declared in %s but has no value, there or in your environment", name, r.project.Path(project.EnvFile)))
		}
	}
	if a.WithholdKeys {
		a.env = without(a.env, usualKeys, usualEndpoints)
	}
	for _, warning := range r.warnings {
		a.notify(warning)
	}
	return nil
}

// configure makes a request of the config, if there is one, and the options over it.
func (a *acquisition) configure(ctx context.Context) error {
	configured, err := a.readConfig()
	if err != nil {
		return err
	}
	// The rest of a config is about runs and their worktrees.
	options := RunOptions{
		Dir: a.configDir, Sandbox: configured.Sandbox, NetworkMode: cmp.Or(a.NetworkMode, configured.NetworkMode),
		AllowHosts: slices.Concat(configured.AllowHosts, a.AllowHosts),
		Env:        environment.Merge(configured.Env, a.Env), Secrets: configured.Secrets, Trust: a.Trust, configured: configured.configured,
	}
	if err := options.OverrideSandbox(a.Sandbox); err != nil {
		return err
	}
	r := newRequest(toKeepSandbox, options)
	a.request = r
	err = git.ErrNoRepository
	if a.configDir != "" {
		err = r.locate(ctx)
	}
	if errors.Is(err, git.ErrNoRepository) {
		r.project, err = project.Outside(a.configDir), nil
	}
	return cmp.Or(err, r.validate(ctx))
}

// readConfig returns the options of the config that applies, if one does.
func (a *acquisition) readConfig() (RunOptions, error) {
	if a.Profile != "" || !a.recorded && a.Dir != "" {
		return a.readConfigAt(cmp.Or(a.Dir, "."), a.Profile)
	}
	if a.record.ConfigDir == "" {
		return RunOptions{}, nil
	}
	// What has become of the config must not keep anyone from the sandbox's files.
	options, err := a.readConfigAt(a.record.ConfigDir, a.record.Profile)
	if err != nil {
		a.notify(fmt.Sprintf("the sandbox gets no variables from the config that it was made with: %v", err))
	}
	return options, nil
}

func (a *acquisition) readConfigAt(dir, profile string) (RunOptions, error) {
	if _, err := os.Stat(dir); err != nil {
		return RunOptions{}, refusal.Errorf("cannot work in that folder: %w", err)
	}
	config := a.Config
	if config == nil {
		var err error
		if config, err = LoadConfig(dir); err != nil {
			return RunOptions{}, err
		}
	}
	options, err := config.Options(profile)
	if err == nil {
		a.configDir = config.base
	}
	return options, err
}

// chooseProvider opens the provider that a run with these settings would try first.
func (a *acquisition) chooseProvider(ctx context.Context) error {
	if err := a.request.openProviders(ctx); err != nil {
		return err
	}
	return a.request.checkTrust(ctx)
}

// chooseNew goes on to the first that can make a sandbox here.
func (a *acquisition) chooseNew(ctx context.Context) error {
	if err := a.chooseProvider(ctx); err != nil {
		return err
	}
	return a.request.checkSandbox(ctx)
}

// chooseReferenced opens the provider that the sandbox is of.
func (a *acquisition) chooseReferenced(ctx context.Context) (err error) {
	r, name := a.request, a.record.Provider
	if a.Profile != "" {
		err = a.checkProvider(r.Sandbox.Name)
	}
	// A config that is for another provider has no options for this one.
	if err = cmp.Or(err, r.OverrideSandbox(sdk.SandboxSpec{Name: name})); err != nil {
		return err
	}
	if a.recorded {
		if err = a.openRecorded(ctx); err == nil {
			r.sandbox.options.Env, err = pluginhost.Env(r.Sandbox.Options)
			err = refusal.Of(cmp.Or(err, environment.Vars(r.sandbox.options.Env).Check()))
		}
	} else if r.sandbox, err = openProvider(ctx, r.project, pluginhost.Sandbox, name, r.Sandbox.Options, r.configured.Sandbox.Options); err == nil {
		a.record.Options, a.record.Repository = r.sandbox.options.JSON, r.project.Repo.Dir
		if a.traits().GetIsolation() != sdk.Isolated {
			// Such a handle names places on the host, and anyone can have written the reference.
			a.record.Handle = nil
		}
	}
	if err != nil {
		return err
	}
	return r.checkTrust(ctx)
}

// openRecorded opens the provider without having it judge the options again: they
// say where the sandbox is, even if no other could now be made with them.
func (a *acquisition) openRecorded(ctx context.Context) error {
	found, err := pluginhost.Open(ctx, pluginhost.Sandbox, a.record.Provider, pluginhost.Place{Checkout: a.record.Repository, Project: cmp.Or(a.record.ConfigDir, a.record.Repository)})
	if err != nil {
		return err
	}
	if a.request == nil {
		a.request = &request{}
	}
	a.request.sandbox = &provider{Provider: found}
	return nil
}

func (a *acquisition) traits() *pb.SandboxTraits { return a.request.sandbox.Description.GetSandbox() }

func (a *acquisition) ref() *pb.SandboxRef {
	ref := &pb.SandboxRef{Id: a.record.ID, Handle: a.record.Handle}
	if folder, err := registry.FolderOf(a.record.ID); err == nil && files.Exists(folder.State()) {
		ref.StateDir = []byte(folder.State())
	}
	return ref
}

func (a *acquisition) notify(text string) {
	if a.OnNotice != nil {
		a.OnNotice(text)
	}
}

func (a *acquisition) close() {
	if a.request != nil {
		a.request.close()
	}
}
