package pipeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// entries are the built-ins that take the config's keys.
var entries = []core.EntryPoint{core.EntryRun, core.EntryInteractive, core.EntryMerge, core.EntryCreateSandbox, core.EntryCreateWorktree}

func creates(entry core.EntryPoint) bool {
	return entry == core.EntryCreateSandbox || entry == core.EntryCreateWorktree
}

// notForMerge are the keys about an agent's own job.
var notForMerge = []string{
	"prompt", "prompt_file", "args", "strategy", "base_branch", "max_iterations", "max_unchanged", "completion_signal", "completion_timeout",
	"expression_timeout", "output_tag", "output_schema", "output_retries", "resume_session", "fork_session",
}

// call is the arguments of an entry.
type call struct {
	entry   core.EntryPoint
	profile string
	// settings are the keywords that are the config's keys, and schema is an output_schema
	// that is no file.
	settings map[string]json.RawMessage
	schema   json.RawMessage

	// These are a merge's own.
	branch         string
	allowProtected bool
}

func parseCall(entry core.EntryPoint, args starlark.Tuple, keywords []starlark.Tuple) (*call, error) {
	c := &call{entry: entry, settings: map[string]json.RawMessage{}}
	var own []starlark.Tuple
	for _, keyword := range keywords {
		key, _ := starlark.AsString(keyword[0])
		if key == "profile" || entry == core.EntryMerge && slices.Contains([]string{"branch", "allow_protected"}, key) {
			own = append(own, keyword)
		} else if err := c.set(key, keyword[1]); err != nil {
			return nil, refusal.Of(err)
		}
	}
	switch {
	case entry == core.EntryMerge:
		return c, starlark.UnpackArgs(string(entry), args, own, "branch", &c.branch, "allow_protected??", &c.allowProtected, "profile??", &c.profile)
	case len(args) > 0 && (entry == core.EntryRun || entry == core.EntryInteractive):
		return nil, fmt.Errorf(`%s takes keywords only, as in %[1]s(prompt="…")`, entry)
	case len(args) > 0:
		return nil, fmt.Errorf(`%s takes keywords only, as in %[1]s(branch="…")`, entry)
	}
	return c, starlark.UnpackArgs(string(entry), nil, own, "profile??", &c.profile)
}

func (c *call) set(key string, value starlark.Value) error {
	_, isText := value.(starlark.String)
	switch {
	case key != strings.ToLower(key):
		return fmt.Errorf("unknown key %q: keys are in lower case, with _ between words", key)
	case c.entry == core.EntryMerge && slices.Contains(notForMerge, key):
		return fmt.Errorf("%s does not apply to a merge", key)
	case key == "check" && value == starlark.None:
		value = starlark.String("")
	case isText && (key == "agent" || key == "sandbox"):
		name, _ := starlark.AsString(value)
		value = dictOf(map[string]string{"name": name})
	case value == starlark.String("") && (key == "branch" || key == "prompt" || key == "prompt_file"):
		// Or the run would quietly get the config's, or the user's own branch.
		return fmt.Errorf("%s is empty", key)
	}
	encoded, err := encode(value)
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	if key == "output_schema" && !isText && value != starlark.None {
		c.schema, encoded = encoded, json.RawMessage(`""`)
	}
	c.settings[key] = encoded
	return nil
}

func (c *call) gives(key string) bool {
	return c.settings[key] != nil && string(c.settings[key]) != "null"
}

// options lays the call over the config, or over the options of the sandbox or the
// worktree that it is made in.
func (c *call) options(config *core.Config, profile string, outer *core.RunOptions) (o core.RunOptions, err error) {
	if outer != nil && c.profile == "" {
		o = *outer
	} else if o, err = config.Options(cmp.Or(c.profile, profile)); err != nil {
		return o, err
	}
	if outer != nil { // The worktree has settled these.
		o.Strategy, o.Branch, o.BaseBranch, o.Into, o.Copy, o.Protected = "", "", "", "", nil, nil
	}
	if c.entry == core.EntryInteractive { // What is set for unattended runs is not for it.
		o.Prompt, o.PromptFile, o.MaxIterations, o.CheckRetries, o.Resolve = "", "", 0, 0, false
		o.OutputTag, o.OutputSchema, o.Output = "", "", core.OutputTarget{}
		if !c.gives("prompt_file") {
			o.Args = nil
		}
	}
	if c.allowProtected { // No agent may add to what a person has read.
		o.Resolve, o.CheckRetries = false, 0
	}
	if c.gives("output_schema") {
		o.Output = core.OutputTarget{}
	}
	if c.schema != nil {
		o.Output = core.Matching(c.schema)
	}
	settings, err := json.Marshal(c.settings)
	if err == nil {
		err = config.Overlay(&o, settings)
	}
	// At a terminal the config's check guards a merge, but does not call for one.
	if c.entry == core.EntryInteractive && outer == nil && !c.gives("check") && o.Strategy != core.StrategyMergeToHead {
		o.Check = ""
	}
	// What is kept has a worktree, whatever strategy the config has for runs.
	if creates(c.entry) && !c.gives("strategy") {
		o.Strategy = ""
	}
	return o, err
}

func (c *call) forMerge(o core.RunOptions) core.MergeOptions {
	options := o.ForMerge(c.branch)
	options.AllowProtected = c.allowProtected
	return options
}
