package core

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/allowance"
	"github.com/sandcastle-go/sandcastle/core/internal/brief"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/landed"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// taskRun is one run of a task.
type taskRun struct {
	*assignment
	// target is the branch that it lands on.
	target  string
	allowed *allowance.Allowance

	brief    brief.Task
	request  *request
	worktree *heldWorktree
	log      *runLog
}

func (t *taskRun) run(ctx context.Context) (err error) {
	if err := t.prepare(ctx); err != nil {
		return err
	}
	r := t.request
	defer r.close()
	if t.worktree, t.log, err = begin(ctx, r); err != nil {
		return errorOf(r.unstarted(ctx, err))
	}
	t.result.LogFilePath = t.log.result.LogFilePath
	if err = t.log.while(ctx, t.workAndLand); errors.Is(err, errSettled) {
		err = nil
	}
	result, err := t.worktree.end(ctx, t.log, err, false)
	t.take(result)
	return err
}

func (t *taskRun) prepare(ctx context.Context) error {
	work, last := t.work, t.attempt.Last
	using := work.usingGit(ctx)
	// A branch that has nothing would hold the task back at an old commit.
	if err := t.dropBranch(using); err != nil {
		return err
	}
	into, _ := work.destination.Start()
	t.brief = brief.Task{ID: t.ID, Title: t.Title, Body: t.Body, URL: t.URL, Branch: t.Branch, Into: into, Notes: t.attempt.Notes,
		Outcome: last.Outcome, Reason: strings.TrimSpace(last.Reason + "\n" + last.Output)}
	base, tip, err := t.change(ctx, t.target)
	if err != nil {
		return err
	}
	if tip != "" {
		commits, err := t.repo.Subjects(using, git.Range{Tips: []string{tip}, Known: []string{base}})
		upToDate, _ := t.repo.Contains(using, tip, git.BranchRef(t.target)) // It only words the prompt.
		if t.brief.Commits = commits; err != nil {
			return err
		}
		if !upToDate && isVerdict(Outcome(last.Outcome)) {
			t.brief.Ahead = t.target
		}
	}
	checkout, err := t.repo.CheckoutOf(using, t.Branch)
	if t.brief.Edits = checkout != nil; err != nil {
		return err
	}

	text := t.brief.Prompt(work.Run.Check)
	if work.Run.PromptFile != "" {
		text = t.brief.Text()
	}
	o, err := work.taskOptions(t.ID, text)
	o.Name, o.Branch, o.Into, o.shared, o.OnEvent = runName("task", t.ID), t.Branch, t.target, t.allowed, t.observe
	t.request = newRequest(toIterate, o)
	t.request.landing = &landing{message: t.message}
	return err
}

func runName(kind, id string) string { return kind + " " + printable.Line(id, maxNameBytes/5) }

func (t *taskRun) workAndLand(ctx context.Context) error {
	w, r, log, memory := t.worktree, t.request, t.log, &t.attempt.Memory
	if err := w.openUnattended(ctx, log); err != nil {
		return err
	}
	if r.job.asked = cmp.Or(r.Prompt, r.Args["TASK"]); r.PromptFile != "" {
		r.job.closing = "\n" + brief.Ending(r.CompletionSignal[0])
	}
	tip, err := t.tip(ctx)
	switch {
	case err != nil:
	case tip == memory.Finished:
		log.notice("the agent has finished these commits before, so they go straight to the gate")
		err = w.takeStock(ctx, log)
	default:
		if memory.Session != "" && memory.Agent == r.agent.Name() && files.Exists(r.sessions().Path(memory.Session)) {
			r.ResumeSession = memory.Session
		}
		err = (&liveSandbox{worktree: w, request: r, withoutHostHooks: true}).once(ctx, log, (*agent).work)
	}
	if err := t.judge(ctx, err); err != nil {
		return err
	}
	d := w.delivery(r, log)
	again := d.again
	d.again = func(ctx context.Context, turn turn) error { return t.judge(ctx, again(ctx, turn)) }
	return d.run(ctx)
}

func (t *taskRun) message(soFar *Result) mergeMessage {
	r, memory := t.request, &t.attempt.Memory
	memory.Resolved = memory.Resolved || soFar.Resolved
	var options struct{ Model string }
	_ = json.Unmarshal(r.agent.options.JSON, &options) // An agent need have no model.
	cost := "unknown"
	if memory.CostUSD != nil {
		cost = fmt.Sprintf("$%.4f", *memory.CostUSD)
	}
	return mergeMessage{
		subject: strings.TrimSuffix("Merge task "+t.ID+": "+printable.Line(t.Title, 100), ": "),
		trailers: []trailer{
			{"Sandcastle-Task", t.ID}, {landed.BranchKey, t.Branch}, {"Sandcastle-Run", r.id},
			{"Sandcastle-Agent", r.agent.Name()}, {"Sandcastle-Model", cmp.Or(options.Model, "default")},
			{"Sandcastle-Cost", cost}, {"Sandcastle-Check", cmp.Or(r.Check, "none")},
		},
	}
}

// observe keeps the task's records up to date, so that a kill loses little of them.
func (t *taskRun) observe(e event.Event) {
	ledger, memory := t.work.ledger, &t.attempt.Memory
	switch e.Kind {
	case event.KindStart:
		t.result.RunIDs = append(t.result.RunIDs, e.RunID)
		ledger.put(t.result)
	case event.KindUsage:
		t.result.Usage, memory.CostUSD = t.result.Usage.Plus(*e.Usage), event.Usage{CostUSD: memory.CostUSD}.Plus(*e.Usage).CostUSD
		if ledger.put(t.result); e.Usage.CostUSD != nil {
			t.warn(t.attempt.Save())
		}
	case event.KindSession:
		if e.RunID == t.request.id && e.Text != memory.Session {
			memory.Agent, memory.Session = t.request.agent.Name(), e.Text
			t.warn(t.attempt.Save())
		}
	}
	ledger.show(e)
}
