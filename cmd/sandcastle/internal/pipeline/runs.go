package pipeline

import (
	"cmp"
	"context"
	"fmt"

	"go.starlark.net/starlark"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
)

// runner is where runs are made: in a sandbox, in a worktree, or anew.
type runner interface {
	Run(context.Context, core.RunOptions) (*core.Result, error)
	Interactive(context.Context, core.RunOptions) (*core.Result, error)
}

type anew struct{}

func (anew) Run(ctx context.Context, o core.RunOptions) (*core.Result, error) {
	return core.Run(ctx, o)
}

func (anew) Interactive(ctx context.Context, o core.RunOptions) (*core.Result, error) {
	return core.Interactive(ctx, o)
}

// entryPoint returns an entry as a function, or as a method of within.
func (in *interpreter) entryPoint(entry core.EntryPoint, within *kept) *starlark.Builtin {
	return builtin(string(entry), func(thread *starlark.Thread, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error) {
		c, err := parseCall(entry, args, keywords)
		if err != nil {
			return nil, err
		}
		var where runner = anew{}
		var outer *core.RunOptions
		branch := c.branch
		if within != nil {
			where, outer, branch = within.place, &within.options, within.place.Branch()
		}
		o, err := c.options(in.config, in.Profile, outer)
		if err != nil {
			return nil, err
		}
		in.layNetwork(c, within != nil, &o)
		if within == nil {
			in.aim(c, &o)
		}
		w := in.watch(entry, cmp.Or(o.Name, branch, o.Branch))
		w.run.CheckCommand, w.run.Profile = o.Check, cmp.Or(c.profile, in.Profile)
		o.Trust, o.OnEvent = in.Trust, w.show
		if creates(entry) {
			return in.create(strandOf(thread), entry, o, within, w)
		}
		var result *core.Result
		in.waiting(func() {
			if result, err = in.perform(where, c, o); result != nil {
				w.end(result)
			} else {
				w.Rest()
			}
		})
		if err != nil {
			return nil, err
		}
		return valueOf(result), nil
	})
}

func (in *interpreter) perform(where runner, c *call, o core.RunOptions) (*core.Result, error) {
	switch c.entry {
	case core.EntryMerge:
		return core.Merge(in.ctx, c.forMerge(o))
	case core.EntryRun:
		return where.Run(in.ctx, o)
	}
	if err := in.terminal.Enter(in.ctx); err != nil {
		return nil, err
	}
	defer in.terminal.Leave()
	return where.Interactive(in.ctx, o)
}

// watch is a run on its way to the ledger.
type watch struct {
	Watcher
	in  *interpreter
	run Run
}

func (in *interpreter) watch(entry core.EntryPoint, name string) *watch {
	in.started++
	switch {
	case name == "":
		name = string(entry)
	case entry == core.EntryMerge:
		name = "merge " + name
	}
	label := fmt.Sprintf("%d %s", in.started, name)
	return &watch{Watcher: in.Watch(label), in: in, run: Run{Label: label, Kind: entry}}
}

func (w *watch) show(e event.Event) {
	if e.Kind == event.KindStart {
		w.run.start = *e.Start
	}
	w.Show(e)
}

func (w *watch) end(result *core.Result) {
	if result.RunID == "" { // Nothing was made, and the script has the error.
		for _, warning := range result.Warnings {
			w.in.Warn(warning)
		}
		w.Rest()
		return
	}
	w.run.Result = result
	w.in.ledger.add(w.run)
	if w.run.Eventful() {
		w.End(result)
	} else {
		w.Rest()
	}
}
