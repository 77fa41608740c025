package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/sandcastle-go/sandcastle/core"
)

// place is a [core.Sandbox] or a [core.Worktree].
type place interface {
	runner
	Branch() string
	Path() string
	Close(context.Context) (*core.Result, error)
}

// kept is a sandbox or a worktree, as a script has it.
type kept struct {
	object
	in    *interpreter
	place place
	// options are the defaults of what is run in it.
	options core.RunOptions
	opener  *strand
	life    *watch
}

// members are the attributes of what each entry creates.
var members = map[core.EntryPoint]object{
	core.EntryCreateSandbox:  {"sandbox", []string{"branch", "close", "exec", "interactive", "path", "run"}},
	core.EntryCreateWorktree: {"worktree", []string{"branch", "close", "create_sandbox", "interactive", "path", "run"}},
}

func (in *interpreter) create(opener *strand, entry core.EntryPoint, o core.RunOptions, within *kept, life *watch) (starlark.Value, error) {
	k := &kept{object: members[entry], in: in, options: o, opener: opener, life: life}
	var err error
	in.waiting(func() {
		defer life.Rest()
		switch {
		case entry == core.EntryCreateWorktree:
			options := o.ForWorktree()
			options.Strategy = o.Strategy
			k.place, err = core.CreateWorktree(in.ctx, options)
		case within == nil:
			k.place, err = core.CreateSandbox(in.ctx, o.ForSandbox())
		default:
			k.place, err = within.place.(*core.Worktree).CreateSandbox(in.ctx, o.ForSandbox())
		}
	})
	if err != nil {
		return nil, err
	}
	in.open = append(in.open, k)
	return k, nil
}

func (k *kept) String() string { return fmt.Sprintf("<%s on %s>", k.Type(), k.place.Branch()) }

func (k *kept) Attr(name string) (starlark.Value, error) {
	if !slices.Contains(k.AttrNames(), name) {
		return nil, nil
	}
	switch name {
	case "branch":
		return starlark.String(k.place.Branch()), nil
	case "path":
		return starlark.String(k.place.Path()), nil
	case "exec":
		return builtin(name, k.exec), nil
	case "close":
		return builtin(name, func(_ *starlark.Thread, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error) {
			if err := starlark.UnpackArgs(name, args, keywords); err != nil {
				return nil, err
			}
			result, err := k.close(k.in.ctx)
			return valueOf(result), err
		}), nil
	}
	return k.in.entryPoint(core.EntryPoint(name), k), nil
}

func (k *kept) close(ctx context.Context) (result *core.Result, err error) {
	first := slices.Contains(k.in.open, k)
	k.in.open = slices.DeleteFunc(k.in.open, func(other *kept) bool { return other == k })
	k.in.waiting(func() {
		if result, err = k.place.Close(ctx); first {
			k.life.end(result)
		}
	})
	return result, err
}

// closeAll closes what a thread that has ended has left open, and the threads that it
// started. After a failure nothing more is merged.
func (in *interpreter) closeAll(opener *strand, failure error) error {
	ctx, cancel := context.WithCancelCause(in.ctx)
	defer cancel(nil)
	if failure != nil {
		cancel(errLeftOpen)
	}
	var errs []error
	for _, k := range slices.Backward(slices.Clone(in.open)) {
		if k.opener.under(opener) {
			if _, err := k.close(ctx); !errors.Is(err, context.Cause(ctx)) {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

var errLeftOpen = errors.New("the script failed while it was open")
