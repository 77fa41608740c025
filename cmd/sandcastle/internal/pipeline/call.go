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

// entry is a built-in that takes the config's keys.
type entry string

const (
	toRun            entry = "run"
	toInteract       entry = "interactive"
	toMerge          entry = "merge"
	toCreateSandbox  entry = "create_sandbox"
	toCreateWorktree entry = "create_worktree"
)

var entries = []entry{toRun, toInteract, toMerge, toCreateSandbox, toCreateWorktree}

// notForMerge are the keys about an agent's own job.
var notForMerge = []string{
	"prompt", "prompt_file", "args", "strategy", "base_branch", "max_iterations", "completion_signal", "completion_timeout",
	"expression_timeout", "output_tag", "output_schema", "output_retries", "resume_session", "fork_session",
}

// call is the arguments of an entry.
type call struct {
	entry   entry
	profile string
	// settings are the keywords that are the config's keys, and schema is an output_schema
	// that is no file.
	settings map[string]json.RawMessage
	schema   json.RawMessage

	// These are a merge's own.
	branch, into   string
	allowProtected bool
}

func parseCall(entry entry, args starlark.Tuple, keywords []starlark.Tuple) (*call, error) {
	c := &call{entry: entry, settings: map[string]json.RawMessage{}}
	var own []starlark.Tuple
	for _, keyword := range keywords {
		key, _ := starlark.AsString(keyword[0])
		if key == "profile" || entry == toMerge && slices.Contains([]string{"branch", "into", "allow_protected"}, key) {
			own = append(own, keyword)
		} else if err := c.set(key, keyword[1]); err != nil {
			return nil, refusal.Of(err)
		}
	}
	switch {
	case entry == toMerge:
		return c, starlark.UnpackArgs(string(entry), args, own, "branch", &c.branch, "into??", &c.into, "allow_protected??", &c.allowProtected, "profile??", &c.profile)
	case len(args) > 0 && (entry == toRun || entry == toInteract):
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
	case c.entry == toMerge && slices.Contains(notForMerge, key):
		return fmt.Errorf("%s does not apply to a merge", key)
	case key == "check" && value == starlark.None:
		value = starlark.String("")
	case value == starlark.None:
		return nil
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
	if key == "output_schema" && !isText {
		c.schema, encoded = encoded, json.RawMessage(`""`)
	}
	c.settings[key] = encoded
	return nil
}

func (c *call) gives(key string) bool { return c.settings[key] != nil }

// options lays the call over the config, or over the options of the sandbox or the
// worktree that it is made in.
func (c *call) options(config *core.Config, profile string, outer *core.RunOptions) (o core.RunOptions, err error) {
	if outer != nil && c.profile == "" {
		o = *outer
	} else if o, err = config.Options(cmp.Or(c.profile, profile)); err != nil {
		return o, err
	}
	if outer != nil { // The worktree has settled these.
		o.Strategy, o.Branch, o.BaseBranch, o.Copy, o.Protected = "", "", "", nil, nil
	}
	if c.entry == toInteract { // What is set for unattended runs is not for it.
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
	if c.entry == toInteract && outer == nil && !c.gives("check") && o.Strategy != core.StrategyMergeToHead {
		o.Check = ""
	}
	// What is kept has a worktree, whatever strategy the config has for runs.
	if (c.entry == toCreateSandbox || c.entry == toCreateWorktree) && !c.gives("strategy") {
		o.Strategy = ""
	}
	return o, err
}

func (c *call) forMerge(o core.RunOptions) core.MergeOptions {
	options := o.ForMerge(c.branch)
	options.Into, options.AllowProtected = c.into, c.allowProtected
	return options
}
