package core

import (
	"regexp"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/allowance"
	"github.com/sandcastle-go/sandcastle/core/internal/brief"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// runOptions are what all the runs of a work have in common.
func (work *liveWork) runOptions() RunOptions {
	o := work.Run
	o.MaxCost, o.MaxTokens, o.Timeout, o.Until, o.shared = 0, 0, 0, time.Time{}, work.allowance
	o.Prompt, o.PromptFile, o.Args, o.Log, o.OnEvent = "", "", nil, nil, work.ledger.show
	return o
}

// taskOptions are for the run of a task with that id and text. A prompt is still to be given.
func (work *liveWork) taskOptions(id, text string) (RunOptions, error) {
	o := work.runOptions()
	o.shared = allowance.New(allowance.Limits{MaxCost: work.TaskMaxCost, MaxTokens: work.TaskMaxTokens}, work.allowance)
	o.Env = environment.Merge(o.Env, environment.Vars{"SANDCASTLE_TASK_ID": id})
	o.CompletionSignal = append(slices.Clone(o.withDefaults().CompletionSignal), brief.QuestionEnd)
	if o.PromptFile, o.Args = work.Run.PromptFile, environment.Merge(work.Run.Args); o.PromptFile == "" {
		o.Prompt = text + brief.Ending(o.CompletionSignal[0])
		return o, nil
	}
	r := newRequest(toIterate, o)
	r.project = work.backlog.project
	template, err := r.readText(r.path(o.PromptFile), MaxPromptBytes)
	uses := func(name string) bool { return regexp.MustCompile(`\{\{\s*` + name + `\s*\}\}`).MatchString(template) }
	if err == nil && !uses("TASK") {
		return o, refusal.Errorf("the prompt file %s has no {{TASK}}, so the agent would not learn its task: add that", o.PromptFile)
	}
	if o.Args["TASK"] = text; uses("TASK_ID") {
		o.Args["TASK_ID"] = id
	}
	return o, nil // A file that cannot be read is for the run to refuse.
}
