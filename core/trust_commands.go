package core

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/config"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// commandsAsRead are a config's host hooks and secrets' commands as they were when it
// was read, which is all that [RunOptions.Trust] covers: a pipeline merges agents' work as it
// goes, and that may change the scripts that they run.
type commandsAsRead struct {
	checkout string
	// powers are by command.
	powers map[string]string
}

func (c *Config) readCommands() commandsAsRead {
	read := commandsAsRead{checkout: c.base, powers: map[string]string{}}
	for !files.Exists(filepath.Join(read.checkout, ".git")) && read.checkout != filepath.Dir(read.checkout) {
		read.checkout = filepath.Dir(read.checkout)
	}
	for _, settings := range append(slices.Collect(maps.Values(c.file.Profiles)), c.file.Settings) {
		var hooks [2][]config.Hook
		set(&hooks[0], settings.Hooks.Host.OnWorktreeReady)
		set(&hooks[1], settings.Hooks.Host.OnSandboxReady)
		for _, hook := range slices.Concat(hooks[:]...) {
			read.powers[hook.Command] = runningPower(read.checkout, hook.Command)
		}
		var secrets map[string]string
		_ = addTable(&secrets, "secrets", settings.Secrets) // A fault shows when the profile is used.
		for _, command := range secrets {
			read.powers[command] = runningPower(read.checkout, command)
		}
	}
	return read
}

// changed describes those of a run's host commands that are no longer as they were.
func (c commandsAsRead) changed(options RunOptions) []string {
	commands := slices.Sorted(maps.Values(options.Secrets))
	for _, hook := range slices.Concat(options.Hooks.Host.OnWorktreeReady, options.Hooks.Host.OnSandboxReady) {
		commands = append(commands, hook.Command)
	}
	var powers []string
	for _, command := range commands {
		if before, configured := c.powers[command]; configured {
			if now := runningPower(c.checkout, command); now != before {
				powers = append(powers, now)
			}
		}
	}
	return powers
}
