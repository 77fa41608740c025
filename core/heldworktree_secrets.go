package core

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/leak"
)

// holdSecrets keeps the secrets that are known by now from reaching the target.
func (w *heldWorktree) holdSecrets(r *request, log *runLog) {
	w.tree.HoldSecrets(r.named(slices.Concat(log.secretValues(), w.secrets)))
}

// heldForSecret says why tip must not be published, if a commit that it has and base
// has not contains one of the request's secrets. The request has been prepared.
func (r *request) heldForSecret(ctx context.Context, base, tip string) (reason string, err error) {
	found, err := leak.Find(r.merging(ctx), r.project.Repo, r.named(r.secrets()), base, tip)
	if found == nil {
		return "", err
	}
	return found.Reason(r.plan.Target()), nil
}

// hostKeys are for commits of an unknown agent, which may have had any of them.
func hostKeys() []string {
	keys := environment.Host()
	maps.DeleteFunc(keys, func(name, _ string) bool {
		return !strings.HasSuffix(name, "_API_KEY") && !strings.HasSuffix(name, "_TOKEN")
	})
	return environment.Secrets(nil, nil, keys)
}

// named gives each value the name of a variable that has it, where one is at hand.
func (r *request) named(values []string) []leak.Secret {
	if r.incoming != nil {
		values = slices.Concat(values, hostKeys())
	}
	if len(values) == 0 {
		return nil
	}
	file, _ := r.envFile()
	names := map[string]string{}
	for _, vars := range []environment.Vars{environment.Host(), file.Given(), r.fetched, r.Env} {
		for _, name := range slices.Sorted(maps.Keys(vars)) {
			names[vars[name]] = name
		}
	}
	var secrets []leak.Secret
	for _, value := range distinct(values) {
		secrets = append(secrets, leak.Secret{Name: names[value], Value: value})
	}
	return secrets
}
