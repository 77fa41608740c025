package core

import (
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/config"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/vault"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

// Config is a repository's .sandcastle/config.toml.
type Config struct {
	dir string
	// base is the folder that has .sandcastle, which the file's paths start from.
	base     string
	file     *config.File
	commands commandsAsRead
	vault    *vault.Vault
	loaded   time.Time
}

// LoadConfig reads the config that is nearest to dir. If there is none, or with
// an error, the Config is empty. [Run] reads no config by itself.
func LoadConfig(dir string) (*Config, error) {
	c := &Config{dir: dir, base: project.Nearest(dir), file: &config.File{}, vault: vault.New(), loaded: time.Now()}
	if c.base == "" {
		return c, nil
	}
	file, err := config.Read(c.path("config.toml"))
	if err != nil {
		return c, refusal.Of(err)
	}
	c.file = file
	c.commands = c.readCommands()
	return c, nil
}

func (c *Config) path(name string) string { return filepath.Join(c.base, project.Folder, name) }

// Folder is the absolute path of the .sandcastle folder, which may not exist. It
// is empty outside a repository.
func (c *Config) Folder() string {
	if c.base == "" {
		return ""
	}
	return c.path("")
}

// Profiles lists the names of the config's profiles.
func (c *Config) Profiles() []string { return slices.Sorted(maps.Keys(c.file.Profiles)) }

// Options returns the config as options, with a profile laid over it unless that
// is empty. If it names no prompt, .sandcastle/prompt.md is the prompt file, where
// that exists. What in them has power over the host needs the user's [Trust],
// unless the caller changes it.
func (c *Config) Options(profile string) (RunOptions, error) {
	layers := []config.Settings{c.file.Settings}
	if settings, found := c.file.Profiles[profile]; found {
		layers = append(layers, settings)
	} else if profile != "" {
		return RunOptions{}, refusal.Errorf("unknown profile %q in %s: %s", profile, c.path("config.toml"), suggest.Hint(profile, c.Profiles()))
	}
	// Two are built so that they share no map or slice.
	var options, configured RunOptions
	for _, o := range []*RunOptions{&options, &configured} {
		o.Dir = c.dir
		for _, settings := range layers {
			if err := c.apply(o, settings); err != nil {
				return RunOptions{}, refusal.Errorf("%s: %w", c.path("config.toml"), err)
			}
		}
		if usual := c.path("prompt.md"); c.base != "" && o.Prompt == "" && o.PromptFile == "" && files.Exists(usual) {
			o.PromptFile = usual
		}
	}
	options.configured, configured.commands, configured.vault = &configured, c.commands, c.vault
	return options, nil
}
