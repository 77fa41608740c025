package cli

import (
	"cmp"
	"errors"
	"io"

	"github.com/sandcastle-go/sandcastle/core"
)

// runOptions lays the flags that were given over the config.
func (a *app) runOptions(flags runFlags, p purpose) (core.RunOptions, error) {
	o, err := flags.configured(a.dir)
	if err != nil {
		return o, err
	}
	o.Trust = a.trusted
	flags.setAside(&o, p)
	if err := flags.lay(&o); err != nil {
		return o, err
	}
	for _, limit := range []string{"max-cost", "max-tokens", "timeout", "until"} {
		if p&atTerminal != 0 && flags.set.Changed(limit) {
			a.warn("--" + limit + " is ignored, since nothing limits a person at a terminal")
		}
	}
	if textOf(flags.set, "prompt") == "-" {
		o.Prompt, err = a.readPrompt()
	}
	return o, err
}

// setAside drops what the config has for another command, or that cannot go with a flag.
func (f runFlags) setAside(o *core.RunOptions, p purpose) {
	strategy := core.Strategy(textOf(f.set, "strategy"))
	if p != toRun {
		o.Prompt, o.PromptFile, o.MaxIterations, o.OutputTag, o.OutputSchema = "", "", 0, "", ""
		if !f.set.Changed("prompt-file") {
			o.Args = nil
		}
	}
	if p&atTerminal != 0 { // The config's check guards a merge, but does not call for one.
		if o.CheckRetries, o.Resolve = 0, false; cmp.Or(strategy, o.Strategy) != core.StrategyMergeToHead {
			o.Check = ""
		}
	}
	if f.set.Changed("prompt") {
		o.PromptFile, o.Args = "", nil
	}
	if f.set.Changed("prompt-file") {
		o.Prompt = ""
	}
	if f.set.Changed("branch") {
		o.Strategy = ""
	}
	if strategy != "" && strategy != core.StrategyBranch {
		o.Branch, o.BaseBranch = "", ""
	}
}

// readPrompt reads a byte more than core takes, for it to refuse.
func (a *app) readPrompt() (string, error) {
	data, err := io.ReadAll(io.LimitReader(a.streams.In, core.MaxPromptBytes+1))
	if err == nil && len(data) == 0 {
		err = errors.New("the prompt on stdin is empty")
	}
	if err != nil {
		return "", refuse(err)
	}
	return string(data), nil
}
