package core

import (
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
)

// standIn takes the place of a name or a command that is not known.
const standIn = "unknown"

func (c *PlannedCall) unknown(keys ...string) bool {
	return c.Unknown != nil && slices.ContainsFunc(keys, c.Unknown)
}

// withStandIns gives each option that is not known a value that no check objects to,
// whatever the others are.
func (c *PlannedCall) withStandIns() RunOptions {
	o := c.Options
	o.Args = environment.Merge(o.Args)
	for _, unknown := range []struct {
		key     string
		replace func()
	}{
		{"name", func() { o.Name = "" }},
		{"network", func() { o.NetworkMode, o.AllowHosts, o.KeyBroker = "", nil, nil }},
		{"copy", func() { o.Copy = nil }},
		{"protected", func() { o.Protected = nil }},
		{"hooks", func() { o.Hooks = Hooks{} }},
		{"base_branch", func() { o.BaseBranch = "" }},
		{"check", func() { o.Check, o.CheckRetries = "", 0 }},
		{"check_retries", func() { o.CheckRetries = 0 }},
		{"resolve", func() { o.Resolve = false }},
		{"max_iterations", func() { o.MaxIterations = 1 }},
		{"output_tag", func() { o.OutputTag, o.OutputSchema, o.Output, o.OutputRetries = "", "", OutputTarget{}, 0 }},
		{"output_schema", func() { o.OutputSchema, o.Output = "", OutputTarget{} }},
		{"output_retries", func() { o.OutputRetries = 0 }},
		{"resume_session", func() { o.ResumeSession, o.ForkSession = "", false }},
		{"completion_signal", func() { o.CompletionSignal = nil }},
	} {
		if c.unknown(unknown.key) {
			unknown.replace()
		}
	}
	c.standInPrompt(&o)
	c.standInStrategy(&o)
	return o
}

func (c *PlannedCall) standInPrompt(o *RunOptions) {
	inline, file := c.unknown("prompt"), c.unknown("prompt_file")
	if !inline && !file || !inline && o.Prompt != "" || !file && o.PromptFile != "" && c.Options.PromptFile != o.configuredPromptFile() {
		return
	}
	if file { // The arguments may have a file to fill.
		o.Args = nil
	} else if o.configured != nil { // An inline prompt drops the config's.
		for name := range o.configured.Args {
			delete(o.Args, name)
		}
	}
	o.Prompt, o.PromptFile = strings.Join(append(o.withDefaults().CompletionSignal[:1:1], "<"+o.OutputTag+">"), "\n"), ""
}

func (o RunOptions) configuredPromptFile() string {
	if o.configured == nil {
		return ""
	}
	return o.configured.PromptFile
}

func (c *PlannedCall) standInStrategy(o *RunOptions) {
	// The config's strategy gives way to a call's branch.
	chosen := o.Strategy != "" && (o.configured == nil || o.Strategy != o.configured.Strategy)
	switch {
	case c.unknown("branch") && (!chosen || o.Strategy == StrategyBranch):
		o.Strategy, o.Branch = StrategyBranch, standIn
	case c.unknown("strategy"), o.Strategy == "" && c.unknown("check", "resolve", "sandbox.name") && c.Entry != EntryCreateSandbox:
		if o.Strategy = StrategyBranch; o.Branch == "" {
			o.Branch = standIn
		}
	}
}
