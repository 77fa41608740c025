package core

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// Powers lists the powers over the host that the repository's files ask for,
// under any profile, and that the user has not agreed to. Each is a phrase for a
// person to read, and for [Trust]. Running each of the scripts is such a power.
func (c *Config) Powers(ctx context.Context, scripts ...PipelineScript) ([]string, error) {
	all, err := c.scriptPowers(ctx, scripts)
	if err != nil {
		return nil, err
	}
	for _, profile := range append([]string{""}, c.Profiles()...) {
		options, err := c.Options(profile)
		if err != nil {
			return nil, err
		}
		powers, err := newRequest(toInteract, options).survey(ctx)
		if err != nil {
			return nil, err
		}
		ofTracker, err := c.trackerPowers(ctx, profile)
		if err != nil {
			return nil, err
		}
		ofNotify, err := c.notifyPowers(ctx, profile)
		if err != nil {
			return nil, err
		}
		for _, power := range slices.Concat(powers, ofTracker, ofNotify) {
			if !slices.Contains(all, power) {
				all = append(all, power)
			}
		}
	}
	return all, nil
}

func (r *request) survey(ctx context.Context) ([]string, error) {
	defer r.close()
	if err := r.locate(ctx); err != nil {
		return nil, err
	}
	// Options that a flag is meant to complete may be refused as they stand. The
	// run then asks for whatever they turn out to need.
	if err := r.openProviders(ctx); err != nil && !errors.As(err, new(*RefusedError)) {
		return nil, err
	}
	powers, err := r.needingTrust(ctx)
	if err != nil {
		return nil, err
	}
	return withoutTrusted(ctx, r.project, powers)
}

// Trust records that the user agrees to powers, from [Config.Powers] or an
// [UntrustedError], for the .sandcastle folder that is nearest to dir.
func Trust(ctx context.Context, dir string, powers []string) error {
	return changeTrust(ctx, dir, func(db *store.Store, folder string) error { return db.Trust(folder, powers) })
}

// Distrust takes back all that the user has agreed to for that folder.
func Distrust(ctx context.Context, dir string) error {
	return changeTrust(ctx, dir, (*store.Store).Distrust)
}

func changeTrust(ctx context.Context, dir string, change func(db *store.Store, folder string) error) error {
	p, err := findProject(ctx, dir)
	if err != nil {
		return err
	}
	db, err := store.Open(ctx, p.Repo.StatePath())
	if err != nil {
		return err
	}
	return errors.Join(change(db, p.Path()), db.Close())
}

func (r *request) checkTrust(ctx context.Context) error {
	powers, err := r.needingTrust(ctx)
	if err != nil {
		return err
	}
	return requireTrust(ctx, r.project, powers)
}

// requireTrust refuses those of the powers that the user has not agreed to.
func requireTrust(ctx context.Context, p project.Project, powers []string) error {
	powers, err := withoutTrusted(ctx, p, powers)
	switch {
	case err != nil || len(powers) == 0:
		return err
	case p.Repo.Dir == "":
		return refusal.Errorf("%s wants to:\n  - %s\nOnly a repository remembers that you agree. If you do, pass --trust or set SANDCASTLE_TRUST=1",
			p.Path(), strings.Join(powers, "\n  - "))
	}
	return refusal.Of(&UntrustedError{Folder: p.Path(), Powers: powers})
}

// needingTrust are the powers that the option Trust does not cover.
func (r *request) needingTrust(ctx context.Context) ([]string, error) {
	powers, err := r.powers(r.settingUpGit(ctx))
	if err != nil {
		return nil, err
	}
	if r.Trust {
		powers = r.configured.commands.changed(r.RunOptions)
	}
	return powers, nil
}

func withoutTrusted(ctx context.Context, p project.Project, powers []string) ([]string, error) {
	if len(powers) == 0 || !store.Exists(p.Repo.StatePath()) {
		return powers, nil
	}
	db, err := store.Open(ctx, p.Repo.StatePath())
	if err != nil {
		return nil, err
	}
	defer db.Close()
	trusted, err := db.Trusted(p.Path())
	return slices.DeleteFunc(powers, func(power string) bool { return slices.Contains(trusted, power) }), err
}
