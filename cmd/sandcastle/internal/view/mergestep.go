package view

import (
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/shellword"
)

// MergeFlags are the flags of a command that the merge suggested after it must have
// too, or it would go to another branch, or past the check.
type MergeFlags struct {
	Into, Check string
	// Checked is set if there is a check, also from the config, and Approved by --allow-protected.
	Checked, Approved bool
	// CheckUnknown is set where the flags are no longer known, and no check has run.
	CheckUnknown bool
	// Always and SetUp are words for the command line; SetUp only if it starts a sandbox.
	Always, SetUp []string
	// Unshown names the set-up's flags that are the user's to repeat, as those that may have a secret.
	Unshown []string
}

// mergeStep is the command that takes up commits which have not been merged.
func mergeStep(result *core.Result, flags MergeFlags) string {
	branch := shellword.Quote(result.Branch)
	if result.NeedsGitMerge {
		step := "git merge " + branch + "   # if you agree with them"
		if flags.Into != "" {
			step = "git switch " + shellword.Quote(flags.Into) + " && " + step
		}
		return step
	}
	step := "sandcastle merge " + branch
	add := func(words ...string) {
		for _, word := range words {
			step += " " + shellword.Quote(word)
		}
	}
	if flags.Into != "" {
		add("--into", flags.Into)
	}
	if result.Check != nil {
		add("--check", result.Check.Command)
	} else if flags.Check != "" {
		add("--check", flags.Check)
	}
	add(flags.Always...)
	advice := mergeAdvice[result.Merge]
	if flags.Approved { // No agent may add to it.
		advice = " --allow-protected   # once you have dealt with the cause"
	}
	if flags.Checked || result.Merge == core.MergeConflict {
		if add(flags.SetUp...); len(flags.Unshown) > 0 {
			advice += "; repeat your " + strings.Join(flags.Unshown, " and ")
		}
	}
	if flags.CheckUnknown {
		advice += "; repeat your --check, if you gave one"
	}
	return step + advice
}

var mergeAdvice = map[core.MergeStatus]string{
	"":                    "   # take them",
	core.MergeConflict:    " --resolve   # have an agent resolve it, or use git merge",
	core.MergeCheckFailed: " --check-retries 1   # have an agent mend it",
	core.MergeBlocked:     "   # once your own work is committed or stashed",
	core.MergeHeld:        " --allow-protected   # if you agree with them",
}
