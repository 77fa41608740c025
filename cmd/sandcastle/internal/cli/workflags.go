package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/pflag"

	"github.com/sandcastle-go/sandcastle/core"
)

// workFlags are what `work` and `retry` both take: a run's flags, and those of a backlog.
type workFlags struct {
	run runFlags
	// given has the values of the flags that are not a run's.
	given             core.WorkOptions
	detach, noInherit bool
	// config, unless nil, is used in place of what the file has now.
	config *core.Config
}

// reworded are a run's flags that mean something else for a backlog.
var reworded = map[string]string{
	"into":        "the `BRANCH` that the tasks land on (default " + core.DefaultWorkBranch + "; with --pr, the one that you are on)",
	"prompt-file": "your own prompt `FILE`, with {{TASK}} where the task goes",
	"max-cost":    "stop when all tasks together have spent this many US `DOLLARS`",
	"max-tokens":  "stop when all tasks together have used `N` tokens, the cache's included",
	"timeout":     "stop all the work after this long, such as 8h",
}

func (f *workFlags) register(set *pflag.FlagSet) {
	given := &f.given
	takeTracker(set)
	set.IntVarP(&given.Jobs, "jobs", "j", 0, "work on `N` tasks at once (default 1)")
	set.BoolVar(&given.Review, "review", false, "have a second agent approve each task before it lands")
	set.String("review-agent", "", "the reviewer's `NAME` (default the task's agent)")
	set.String("review-model", "", "the `MODEL` that the reviewer uses")
	set.StringArray("review-agent-opt", nil, "`KEY=VALUE`, an option of the reviewer; may be repeated")
	set.BoolVar(&given.Push, "push", false, "push the branch as tasks land, and close a task only once it is pushed")
	set.BoolVar(&given.PR, "pr", false, "push a branch and open a pull request for each task")
	set.StringVar(&given.Notify, "notify", "", "run `COMMAND` here at the end, with a summary on its input")
	set.BoolVar(&f.detach, "detach", false, "go on in the background once the first checks have passed")
	set.BoolVar(&given.DryRun, "dry-run", false, "say what would be done, and do nothing")
	set.BoolVar(&given.NoPreflight, "no-preflight", false, "start without a look at the login, the disk and the check on the base")
	set.Float64Var(&given.TaskMaxCost, "task-max-cost", 0, "stop a task when it has spent this many US `DOLLARS`")
	set.Int64Var(&given.TaskMaxTokens, "task-max-tokens", 0, "stop a task when it has used `N` tokens")
	set.Var(lengthValue{length: &given.TaskTimeout}, "task-timeout", "stop a task after this long, such as 45m")

	f.run = takeFlagsFor(set, toWork)
	f.run.reword(reworded)
}

// options lays the flags that were given over the config.
func (f *workFlags) options(ctx context.Context, a *app) (o core.WorkOptions, err error) {
	set := f.run.set
	flags := bequeathed(set)
	if f.given.Retry != "" { // What is given for one task is not passed on to the next.
		if flags, err = a.lastFlags(ctx); err == nil && !f.noInherit {
			err = a.inherit(set, flags)
		}
		if err != nil {
			return o, err
		}
	}
	if f.config == nil {
		if f.config, err = core.LoadConfig(a.dir); err != nil {
			return o, err
		}
	}
	if o, err = f.config.WorkOptions(f.run.profile()); err != nil {
		return o, err
	}
	o.Run.Trust = a.trusted
	reviewer, err := agentOptionsOf(set, "review-")
	if err := cmp.Or(f.run.lay(&o.Run), f.check(set), err); err != nil {
		return o, err
	}
	given := f.given
	o.Reviewer = core.NamedAgent(textOf(set, "review-agent"), reviewer)
	if o.Review = o.Review || set.Changed("review-agent") || len(reviewer) > 0; set.Changed("review") {
		o.Review = given.Review
	}
	o.Tasks.OverrideTracker(textOf(set, "tracker"))
	o.Jobs, o.Notify = cmp.Or(given.Jobs, o.Jobs), cmp.Or(given.Notify, o.Notify)
	o.TaskMaxCost, o.TaskMaxTokens = cmp.Or(given.TaskMaxCost, o.TaskMaxCost), cmp.Or(given.TaskMaxTokens, o.TaskMaxTokens)
	o.TaskTimeout = cmp.Or(given.TaskTimeout, o.TaskTimeout)
	o.Push, o.PR, o.DryRun, o.NoPreflight = given.Push, given.PR, given.DryRun, given.NoPreflight
	o.Retry, o.Note, o.Flags = given.Retry, given.Note, flags
	return o, nil
}

func (f *workFlags) check(set *pflag.FlagSet) error {
	for name, err := range map[string]error{
		"jobs":            checkAtLeastOne(f.given.Jobs),
		"task-max-cost":   checkAboveZero(f.given.TaskMaxCost),
		"task-max-tokens": checkAboveZero(f.given.TaskMaxTokens),
		"name":            errors.New("does not apply, since each run is named after its task: drop it"),
	} {
		if set.Changed(name) && err != nil {
			return blame(name, err)
		}
	}
	return nil
}
