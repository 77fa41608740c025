package core

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/vault"
)

func (o RunOptions) validateSecrets() error {
	for name, command := range o.Secrets {
		if err := (environment.Vars{name: ""}).Check(); err != nil {
			return err
		}
		if !isCommand(command) {
			return fmt.Errorf("the secret %s needs a command that prints it: text of at most %d KiB; put a longer one in a script", name, maxCommandBytes>>10)
		}
	}
	return nil
}

// wantedSecrets names those that Env does not override, whose commands will run.
func (r *request) wantedSecrets() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Secrets)), func(name string) bool {
		_, given := r.Env[name]
		return given
	})
}

// fetchSecrets runs the commands. Options that came from one config share their answers.
func (r *request) fetchSecrets(ctx context.Context) error {
	source := cmp.Or(r.configured.vault, vault.New())
	r.fetched = environment.Vars{}
	for _, name := range r.wantedSecrets() {
		ctx, watch := timeout("the command", "hook-timeout", r.HookTimeout).Start(ctx)
		value, err := source.Read(ctx, cmp.Or(r.project.Repo.Dir, r.Dir), r.Secrets[name])
		if watch.Stop(); err != nil {
			return fmt.Errorf("getting the secret %s from `%s`: %w", name, r.Secrets[name], err)
		}
		r.fetched[name] = value
	}
	return nil
}

// secrets are the request's own, which are known before any .env is read.
func (r *request) secrets() []string {
	layers := []environment.Vars{environment.Inherited(r.declared()), r.Env}
	for _, p := range []*provider{r.agent, r.sandbox} {
		if p != nil {
			layers = append(layers, p.options.Env)
		}
	}
	// The user's .env is read again after the hooks, but they may print it.
	file, _ := r.envFile()
	vars, _ := file.Resolve()
	return slices.Concat(environment.Secrets(r.declared(), vars, layers...), r.fetched.AsSecrets())
}

// envFile reads the user's .env anew, since a hook may have written it.
func (r *request) envFile() (environment.File, error) {
	return environment.Read(r.project.Path(project.EnvFile))
}
