package core

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/config"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// pinnedHooks are a config's host hooks as they were when it was read, which is all that
// [RunOptions.Trust] covers: a pipeline merges agents' work as it goes, and that may
// change the scripts that they run.
type pinnedHooks struct {
	checkout string
	// powers are by command.
	powers map[string]string
}

func (c *Config) pinHooks() pinnedHooks {
	p := pinnedHooks{checkout: c.base, powers: map[string]string{}}
	for !files.Exists(filepath.Join(p.checkout, ".git")) && p.checkout != filepath.Dir(p.checkout) {
		p.checkout = filepath.Dir(p.checkout)
	}
	for _, settings := range append(slices.Collect(maps.Values(c.file.Profiles)), c.file.Settings) {
		var hooks [2][]config.Hook
		set(&hooks[0], settings.Hooks.Host.OnWorktreeReady)
		set(&hooks[1], settings.Hooks.Host.OnSandboxReady)
		for _, hook := range slices.Concat(hooks[:]...) {
			p.powers[hook.Command] = runningPower(p.checkout, hook.Command)
		}
	}
	return p
}

// changed describes those of the hooks that are no longer as they were.
func (p pinnedHooks) changed(hooks HostHooks) []string {
	var powers []string
	for _, hook := range slices.Concat(hooks.OnWorktreeReady, hooks.OnSandboxReady) {
		if before, configured := p.powers[hook.Command]; configured {
			if now := runningPower(p.checkout, hook.Command); now != before {
				powers = append(powers, now)
			}
		}
	}
	return powers
}
