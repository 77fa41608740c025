package core

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/prompt"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// EntryPoint names one of the functions that make something, as a pipeline spells it.
type EntryPoint string

// The entry points.
const (
	EntryRun            EntryPoint = "run"
	EntryInteractive    EntryPoint = "interactive"
	EntryMerge          EntryPoint = "merge"
	EntryCreateSandbox  EntryPoint = "create_sandbox"
	EntryCreateWorktree EntryPoint = "create_worktree"
)

var purposes = map[EntryPoint]purpose{"": toIterate, EntryRun: toIterate, EntryInteractive: toInteract, EntryMerge: toMerge, EntryCreateSandbox: toKeepSandbox, EntryCreateWorktree: toKeepWorktree}

// PlannedCall is a call of an entry point that is yet to be made, for [Validate].
type PlannedCall struct {
	// Entry is EntryRun by default.
	Entry   EntryPoint
	Options RunOptions
	// Branch and AllowProtected are a merge's, as in [MergeOptions]. A branch that is not
	// known yet is empty.
	Branch         string
	AllowProtected bool
	// Within is the call that creates the sandbox or the worktree that this one is made in.
	Within *PlannedCall
	// Unknown, unless nil, says whether the option with a config key may turn out other
	// than it is in Options. For args, agent and sandbox that means more keys, and for
	// agent.name and sandbox.name another provider.
	Unknown func(key string) bool
}

// Validation is what [Validate] has found.
type Validation struct {
	// Problems would have the call refused.
	Problems []error
	// Warnings are the call's own, and what is amiss on this machine or may be otherwise
	// by the time of the call, such as an engine that is down or a branch that is missing.
	Warnings []string
}

// Validate makes the checks that come before a call, and goes on past those that fail, so
// that a program can learn of a fault in its last step before it pays for the first. It
// starts no agent, makes nothing, and leaves trust to [Config.Powers]. A provider whose
// options reach into the host is asked whether it works only with Options.Trust.
func Validate(ctx context.Context, call PlannedCall) Validation {
	d := &validator{PlannedCall: call}
	if _, known := purposes[call.Entry]; !known {
		d.object(refusal.Errorf("unknown entry point %q", call.Entry))
		return d.found
	}
	d.request = d.newRequest()
	r := d.request
	defer r.close()
	if err := r.locate(ctx); err != nil {
		d.object(err)
		return d.found
	}
	d.checkOptions(ctx)
	d.checkWithin()
	d.openProviders(ctx)
	d.plan(ctx)
	if r.purpose.hasJob() && r.plan != nil {
		d.compileJob(ctx)
	}
	if r.agent != nil && r.usesAgent() && (r.Trust || len(r.agent.asked) == 0) {
		d.doubt(r.checkAgent(ctx))
	}
	if r.sandbox != nil {
		d.checkSandbox(ctx)
	}
	d.found.Warnings = append(d.found.Warnings, r.warnings...)
	return d.found
}

type validator struct {
	PlannedCall
	request *request
	found   Validation
}

func (d *validator) object(errs ...error) {
	for _, err := range errs {
		if err != nil && !errors.Is(err, errNoTerminal) && !slices.ContainsFunc(d.found.Problems, func(known error) bool { return known.Error() == err.Error() }) {
			d.found.Problems = append(d.found.Problems, err)
		}
	}
}

// doubt takes an error that is a problem only if it would be one on any machine.
func (d *validator) doubt(err error) {
	if errors.As(err, new(*RefusedError)) && !errors.Is(err, ErrNoSession) && !errors.As(err, new(*UntrustedError)) {
		d.object(err)
	} else if err != nil {
		d.found.Warnings = append(d.found.Warnings, err.Error())
	}
}

func (d *validator) newRequest() *request {
	o := d.withStandIns()
	if d.Entry == EntryMerge {
		merge := o.ForMerge(d.Branch)
		merge.AllowProtected = d.AllowProtected
		return merge.request()
	}
	r := newRequest(purposes[d.Entry], o)
	r.inSandbox = d.Within != nil && d.Within.Entry == EntryCreateSandbox
	return r
}

func (d *validator) checkOptions(ctx context.Context) {
	r := d.request
	d.object(r.validate(ctx), r.validateCheck())
	if r.purpose.hasJob() {
		d.object(r.validatePrompt())
	}
	if r.purpose == toIterate {
		d.object(r.validateJob())
	}
}

// checkWithin looks for changes to what the sandbox or the worktree has settled.
func (d *validator) checkWithin() {
	outermost := &d.PlannedCall
	for c := outermost; c != nil; outermost, c = c, c.Within {
		if c.unknown("profile") {
			return
		}
	}
	if d.Within == nil {
		return
	}
	// What is not known on either side may well be the same on both.
	o := d.Options
	unknown := func(keys ...string) bool {
		return d.unknown(keys...) || d.Within.unknown(keys...) || outermost.unknown(keys...)
	}
	if unknown("strategy", "branch", "base_branch") {
		o.Strategy, o.Branch, o.BaseBranch = "", "", ""
	}
	if unknown("copy", "protected", "hooks", "network") {
		o.Copy, o.Protected, o.Hooks, o.NetworkMode, o.AllowHosts, o.KeyBroker = nil, nil, Hooks{}, "", nil, nil
	}
	if unknown("sandbox") || d.Within.Options.Sandbox.Name == "" {
		o.Sandbox = sdk.SandboxSpec{}
	}
	w := &heldWorktree{request: newRequest(toKeepWorktree, outermost.Options)}
	if w.request.Strategy = StrategyMergeToHead; w.request.Branch != "" {
		w.request.Strategy = StrategyBranch
	}
	_, err := w.requestWithin(toIterate, o)
	if d.request.inSandbox {
		_, err = (&liveSandbox{worktree: w, request: newRequest(toKeepSandbox, d.Within.Options)}).requestWithin(toIterate, o)
	}
	d.object(err)
}

func (d *validator) openProviders(ctx context.Context) {
	r := d.request
	switch {
	case !r.purpose.hasAgent() || d.unknown("agent.name"):
	case d.unknown("agent"):
		d.object(r.fitInPart(ctx, pluginhost.Agent, r.Agent.Name, r.Agent.Options))
	default:
		d.object(r.openAgent(ctx))
	}
	r.fallbacks = sandboxCandidates(r.project, r.Sandbox.Name)
	switch {
	case !r.makesSandbox() || d.unknown("sandbox.name"):
	case d.unknown("sandbox"):
		d.object(r.fitInPart(ctx, pluginhost.Sandbox, r.fallbacks[0], r.Sandbox.Options))
	default:
		d.object(r.openNextSandbox(ctx))
	}
}

// fitInPart judges those of a provider's options that are known.
func (r *request) fitInPart(ctx context.Context, kind pluginhost.Kind, name string, options sdk.Options) error {
	found, err := pluginhost.Open(ctx, kind, name, placeOf(r.project))
	if err != nil {
		return err
	}
	defer found.Close()
	if _, err := found.Fit(options); !errors.Is(err, pluginhost.ErrRequired) {
		return err
	}
	return nil
}

// plan leaves the request with some plan if it can, since the prompt needs one.
func (d *validator) plan(ctx context.Context) {
	r := d.request
	for _, branch := range []string{d.Branch, r.Into} {
		if branch != "" && !git.ValidBranch(branch) {
			d.object(refusal.Errorf("%.250q is not a valid branch name: see `git help check-ref-format`", branch))
		}
	}
	if r.BaseBranch != "" {
		if commit, err := r.project.Repo.Resolve(ctx, r.BaseBranch); err == nil && commit == "" {
			r.warnings, r.BaseBranch = append(r.warnings, fmt.Sprintf("the base branch %q does not exist yet", r.BaseBranch)), "HEAD"
		}
	}
	// An earlier call may make the target, and the branches of a merge.
	if r.Into != "" && r.Strategy == "" && r.Branch == "" {
		r.Strategy = StrategyMergeToHead
	}
	r.Into = ""
	if r.incoming != nil || d.Within != nil {
		r.incoming, r.Strategy, r.Branch, r.BaseBranch = nil, StrategyBranch, standIn, ""
	}
	if err := r.planWorktree(ctx); err != nil {
		d.object(err)
		r.Strategy, r.Branch, r.BaseBranch, r.Copy, r.Protected = StrategyBranch, standIn, "", nil, nil
		d.object(r.planWorktree(ctx))
	}
}

func (d *validator) compileJob(ctx context.Context) {
	r := d.request
	tag := "<" + r.OutputTag + ">"
	err := r.compileJob(ctx)
	if missing, ok := errors.AsType[prompt.MissingError](err); ok {
		if !d.unknown("args") {
			d.object(err)
		}
		for _, name := range missing {
			if r.Args[name] = standIn; d.unknown("args") {
				r.Args[name] = tag
			}
		}
		err = r.compileJob(ctx)
	}
	if d.object(err); err != nil && r.OutputTag != "" { // The schema has not been reached.
		r.job.template = prompt.Literal(tag)
		_, err := r.compileOutput()
		d.object(err)
	}
}

func (d *validator) checkSandbox(ctx context.Context) {
	r := d.request
	if r.Trust || len(r.sandbox.asked) == 0 {
		err := r.checkSandbox(ctx)
		if d.doubt(err); err == nil || r.sandbox == nil {
			return
		}
	}
	// Only a sandbox that was chosen has to have an image: a default has been tried last.
	if d.Options.Sandbox.Name == "" || !r.sandbox.Description.GetSandbox().GetImages() || r.Sandbox.Options["image"] != nil {
		return
	}
	for _, implied := range impliedSandboxes {
		if files.Exists(r.project.Path(implied.file)) {
			return
		}
	}
	d.object(refusal.Errorf("the sandbox %s needs an image, and there is no %s to build it from: write one, or set the option image",
		r.Sandbox.Name, r.project.Rel(impliedSandboxes[0].file)))
}
