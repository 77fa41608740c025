// Package config reads .sandcastle/config.toml.
package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/clocktime"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Version is the format that this Sandcastle reads. A file that names none is
// of version 1.
const Version = 1

// File is a config file.
type File struct {
	Version int `toml:"version"`
	Settings
	Profiles map[string]Settings `toml:"profiles"`
}

// Settings are the keys that the file, and each of its profiles, may set. Those
// that it leaves out are nil.
type Settings struct {
	Name    *string  `toml:"name"`
	Agent   Provider `toml:"agent"`
	Sandbox Provider `toml:"sandbox"`
	Network struct {
		Mode      *string `toml:"mode"`
		Allow     List    `toml:"allow"`
		KeyBroker *bool   `toml:"key_broker"`
	} `toml:"network"`
	Env     Scalars `toml:"env"`
	Secrets Scalars `toml:"secrets"`

	Tracker Tracker `toml:"tracker"`
	Work

	Prompt     *string `toml:"prompt"`
	PromptFile *string `toml:"prompt_file"`
	Args       Scalars `toml:"args"`

	Strategy   *string `toml:"strategy"`
	Branch     *string `toml:"branch"`
	BaseBranch *string `toml:"base_branch"`
	Into       *string `toml:"into"`
	Copy       List    `toml:"copy"`
	Protected  List    `toml:"protected"`
	Hooks      struct {
		Host struct {
			OnWorktreeReady *[]Hook `toml:"on_worktree_ready"`
			OnSandboxReady  *[]Hook `toml:"on_sandbox_ready"`
		} `toml:"host"`
		Sandbox struct {
			OnSandboxReady *[]Hook `toml:"on_sandbox_ready"`
		} `toml:"sandbox"`
	} `toml:"hooks"`

	Check        *string `toml:"check"`
	CheckRetries *int    `toml:"check_retries"`
	CheckJobs    *int    `toml:"check_jobs"`
	Resolve      *bool   `toml:"resolve"`

	MaxIterations    *int    `toml:"max_iterations"`
	CompletionSignal List    `toml:"completion_signal"`
	Retries          *int    `toml:"retries"`
	OutputTag        *string `toml:"output_tag"`
	OutputSchema     *string `toml:"output_schema"`
	OutputRetries    *int    `toml:"output_retries"`

	Limits

	IdleTimeout       Duration `toml:"idle_timeout"`
	CompletionTimeout Duration `toml:"completion_timeout"`
	HookTimeout       Duration `toml:"hook_timeout"`
	ExpressionTimeout Duration `toml:"expression_timeout"`
	CheckTimeout      Duration `toml:"check_timeout"`
	GitTimeout        Duration `toml:"git_timeout"`
	CopyTimeout       Duration `toml:"copy_timeout"`
	CollectTimeout    Duration `toml:"collect_timeout"`
	MergeTimeout      Duration `toml:"merge_timeout"`
}

// Hook is a set-up command.
type Hook struct {
	Command string   `toml:"command"`
	Timeout Duration `toml:"timeout"`
	Sudo    bool     `toml:"sudo"`
}

// Duration is a length of time with its unit. It is zero if left out.
type Duration struct{ time.Duration }

// UnmarshalText demands a unit, since a bare number could be seconds or milliseconds.
func (d *Duration) UnmarshalText(text []byte) error {
	if d.Duration, _ = clocktime.ParseLength(string(text)); d.Duration == 0 {
		return fmt.Errorf(`%q is not a length of time: write one above zero with its unit, such as "90s" or "2m"`, text)
	}
	return nil
}

// value is TOML whose type the file chooses.
type value = any //nolint:forbidigo // That is what the decoder gives.

// List is a list of strings, or one string.
type List value

// Strings reads a List. It is nil if the key was left out.
func Strings(key string, list List) ([]string, error) {
	switch list := list.(type) {
	case nil:
		return nil, nil
	case string:
		return []string{list}, nil
	case []value:
		texts := []string{}
		for _, item := range list {
			if text, ok := item.(string); ok {
				texts = append(texts, text)
			}
		}
		if len(texts) == len(list) {
			return texts, nil
		}
	}
	return nil, fmt.Errorf(`%s must be a list of strings, such as ["a", "b"]`, key)
}

// Scalars is a table of strings, in which numbers and booleans need no quotes.
type Scalars map[string]value

// Strings reads the table.
func (s Scalars) Strings(key string) (map[string]string, error) {
	texts := map[string]string{}
	for name, v := range s {
		switch v.(type) {
		case string, int64, bool:
			texts[name] = fmt.Sprint(v)
		default:
			return nil, fmt.Errorf("%s.%s must be a string: put it in quotes", key, name)
		}
	}
	return texts, nil
}

// Provider is a provider's name, with its options beside it.
type Provider map[string]value

// Split returns the name, if there is one, and the options.
func (p Provider) Split(key string) (name string, options sdk.Options, err error) {
	options = sdk.Options{}
	for option, v := range p {
		if options[option], err = json.Marshal(v); err != nil {
			return "", nil, fmt.Errorf("%s.%s: %w", key, option, err)
		}
	}
	if raw := options["name"]; raw != nil && json.Unmarshal(raw, &name) != nil {
		return "", nil, errors.New(key + ".name must be a string")
	}
	delete(options, "name")
	return name, options, nil
}
