package core

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/config"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// pinnedHooks are a config's host hooks and secrets' commands as they were when it was read, which is all that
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
		var secrets map[string]string
		_ = addTable(&secrets, "secrets", settings.Secrets) // A fault shows when the profile is used.
		for _, command := range secrets {
			p.powers[command] = runningPower(p.checkout, command)
		}
	}
	return p
}

// changed describes those of a run's host commands that are no longer as they were.
func (p pinnedHooks) changed(options RunOptions) []string {
	commands := slices.Sorted(maps.Values(options.Secrets))
	for _, hook := range slices.Concat(options.Hooks.Host.OnWorktreeReady, options.Hooks.Host.OnSandboxReady) {
		commands = append(commands, hook.Command)
	}
	var powers []string
	for _, command := range commands {
		if before, configured := p.powers[command]; configured {
			if now := runningPower(p.checkout, command); now != before {
				powers = append(powers, now)
			}
		}
	}
	return powers
}
