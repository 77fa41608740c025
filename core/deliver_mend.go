package core

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/mergequeue"
	"github.com/sandcastle-go/sandcastle/internal/tail"
)

const mendPrompt = `Your commits were checked in a fresh sandbox, and %s. %s

Find the cause, mend it, and commit. Only what is committed is checked. Do not weaken or skip the check.

The end of its output:

%s`

const resolvePrompt = `The commits on this branch conflict with %[1]s, so ` + "`git merge`" + ` has been started here, with %[1]s at %.10[2]s. Git said:

%[3]s

Resolve each conflict so that the purpose of both sides is kept; ` + "`git log --merge`" + ` shows their commits. Leave no conflict marker, change nothing else, and commit the merge.`

// mend gives a failed check's output to the agent, with the very files that failed.
func (d *delivery) mend(ctx context.Context, failed string, retry int) error {
	check := d.log.result.Check
	d.log.phase(event.PhaseMend, fmt.Sprintf("the check goes back to the agent (%d of %d)", retry, d.request.CheckRetries))
	if err := d.rework(ctx); err != nil {
		return err
	}
	there, err := d.worktree.tree.FastForward(d.request.settingUpGit(ctx), failed)
	if err != nil {
		return err
	}
	where := "The commit that was checked is the one that you are on."
	if there && failed != check.Commit {
		where = "The files that were checked are those of the commit that you are on."
	} else if !there {
		where = fmt.Sprintf("They were checked together with what %s has gained since.", d.request.plan.Target())
	}
	return d.again(ctx, func(a *agent, ctx context.Context) error {
		return a.followUp(ctx, fmt.Sprintf(mendPrompt, check.Reason, where, check.Output))
	})
}

// rework readies the worktree for more of the agent's work. A merge has none until then.
func (d *delivery) rework(ctx context.Context) error {
	w := d.worktree
	if !w.tree.Begun() {
		if err := w.openAt(ctx, d.log, d.setUp, d.request.plan.Incoming()); err != nil {
			return err
		}
	}
	w.tree.Rework()
	return nil
}

// resolve has the agent merge the target into its branch, and reports whether it did.
func (d *delivery) resolve(ctx context.Context, conflict mergequeue.Outcome) (bool, error) {
	target := d.request.plan.Target()
	d.log.phase(event.PhaseMend, "the conflict goes to the agent: "+conflict.Reason)
	if err := d.rework(ctx); err != nil {
		return false, err
	}
	err := d.again(ctx, func(a *agent, ctx context.Context) error {
		said := tail.New(8 << 10)
		if err := a.script(ctx, said, `git merge --no-edit --no-ff -m "$2" "$1" 2>&1 || :`, conflict.Against, "Merge "+target+" to resolve a conflict"); err != nil {
			return err
		}
		if err := a.followUp(ctx, fmt.Sprintf(resolvePrompt, target, conflict.Against, said)); err != nil {
			return err
		}
		// Git declines if there is no merge, or a path is still unmerged.
		if err := a.script(ctx, io.Discard, `! git rev-parse -q --verify MERGE_HEAD || git commit -q --no-edit --cleanup=strip || :`); err != nil {
			return err
		}
		return a.gather(ctx)
	})
	if err != nil {
		return false, err
	}
	return d.worktree.tree.Resolved(d.request.merging(ctx), conflict)
}

func (a *agent) script(ctx context.Context, stdout io.Writer, script string, args ...string) error {
	return a.errand(ctx, shellScript(script, args...), nil, stdout)
}

// followUp is one more iteration: in the last one's session, or else with its prompt once more.
func (a *agent) followUp(ctx context.Context, text string) error {
	r := a.request
	a.number, a.resume, a.fork = len(a.log.result.Iterations), "", false
	if a.number > 0 && a.iteration().SessionFilePath != "" {
		a.resume = a.iteration().SessionID
	} else if whole := strings.TrimSpace(r.job.asked + "\n\n" + text); r.takesPrompt(whole) {
		text = whole
	}
	a.number++
	if err := a.begin(ctx); err != nil {
		return err
	}
	_, err := a.persist(ctx, strings.ReplaceAll(text, "\x00", ""))
	return err
}
