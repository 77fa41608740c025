package core

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/vault"
)

func (o RunOptions) validateSecrets() error {
	for name, command := range o.Secrets {
		if err := (environment.Vars{name: ""}).Check(); err != nil {
			return err
		}
		if !isCommand(command) {
			return fmt.Errorf("the secret %s needs a command that prints it: text of at most %d KiB", name, maxCommandBytes>>10)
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

// secretPowers describes the commands that come from the repository.
func (r *request) secretPowers() []string {
	var powers []string
	for _, name := range r.wantedSecrets() {
		if command := r.Secrets[name]; command == r.configured.Secrets[name] {
			powers = append(powers, runningPower(r.project.Repo.Dir, command)+", and hand the sandbox what it prints as "+name)
		}
	}
	return powers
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
