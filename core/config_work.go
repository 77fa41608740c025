package core

import (
	"cmp"

	"github.com/sandcastle-go/sandcastle/core/internal/config"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// configuredCommand is a host command of the config's, and its power when that was read.
type configuredCommand struct{ command, power string }

// WorkOptions returns the config as options for [Work], with a profile laid over it unless
// that is empty. What it has for a single run, such as the prompt, is left out. Its profile
// "review", if it has one, is laid over the options of each review.
func (c *Config) WorkOptions(profile string) (WorkOptions, error) {
	run, err := c.Options(profile)
	if err != nil {
		return WorkOptions{}, err
	}
	o := WorkOptions{Run: run.withoutJob(), config: c}
	for _, s := range []config.Work{c.file.Work, c.file.Profiles[profile].Work} {
		if s.Jobs != nil && *s.Jobs < 1 || s.TaskMaxCost != nil && *s.TaskMaxCost <= 0 || s.TaskMaxTokens != nil && *s.TaskMaxTokens <= 0 {
			return o, refusal.Errorf("%s: jobs, task_max_cost and task_max_tokens must be above zero", c.path("config.toml"))
		}
		set(&o.Jobs, s.Jobs)
		set(&o.Review, s.Review)
		set(&o.Notify, s.Notify)
		set(&o.TaskMaxCost, s.TaskMaxCost)
		set(&o.TaskMaxTokens, s.TaskMaxTokens)
		o.TaskTimeout = cmp.Or(s.TaskTimeout.Duration, o.TaskTimeout)
	}
	if o.Notify != "" {
		o.configuredNotify = configuredCommand{o.Notify, runningPower(c.base, o.Notify)}
	}
	o.Tasks, err = c.TaskOptions(profile)
	return o, err
}

func (o RunOptions) withoutJob() RunOptions {
	o.Name, o.Prompt, o.PromptFile, o.Args = "", "", "", nil
	o.Strategy, o.Branch, o.BaseBranch = "", "", ""
	o.OutputTag, o.OutputSchema, o.OutputRetries = "", "", 0
	return o
}
