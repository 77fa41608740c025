package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	maxThreads = 10_000
	maxNesting = 16
)

func parseParallel(args starlark.Tuple, keywords []starlark.Tuple) (functions []starlark.Value, limit int, err error) {
	var list starlark.Iterable
	limit = maxThreads
	if err := starlark.UnpackArgs("parallel", args, keywords, "functions", &list, "limit??", &limit); err != nil {
		return nil, 0, err
	}
	if limit < 1 {
		return nil, 0, errors.New("parallel: the limit must be at least 1")
	}
	for f := range starlark.Elements(list) {
		if _, ok := f.(starlark.Callable); !ok {
			return nil, 0, fmt.Errorf("parallel: got %s in the list, want functions, such as `lambda: run(…)`", f.Type())
		}
		functions = append(functions, f)
	}
	return functions, min(limit, len(functions)), nil
}

func (in *interpreter) parallel(thread *starlark.Thread, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error) {
	functions, slots, err := parseParallel(args, keywords)
	caller := strandOf(thread)
	switch {
	case err != nil:
		return nil, err
	case caller.depth == maxNesting:
		return nil, fmt.Errorf("parallel: it is nested more than %d deep: give one call all the functions", maxNesting)
	case in.threads+slots > maxThreads:
		return nil, fmt.Errorf("parallel: more than %d functions would run at once: give a limit", maxThreads)
	}
	in.threads += slots
	outcomes, next := make([]starlark.Value, len(functions)), 0
	var working sync.WaitGroup
	for range slots {
		working.Go(func() {
			in.turn.Lock()
			defer in.turn.Unlock()
			for next < len(functions) && in.ctx.Err() == nil {
				i := next
				next++
				outcomes[i] = in.attempt(caller, functions[i])
			}
			in.threads--
		})
	}
	in.waiting(working.Wait)
	if err := context.Cause(in.ctx); err != nil {
		return nil, err
	}
	return starlark.NewList(outcomes), nil
}

// attempt calls a function. If it fails, what it opened is closed, since Starlark has no
// way to do so itself and the branch would stay held.
func (in *interpreter) attempt(caller *strand, f starlark.Value) starlark.Value {
	own := &strand{parent: caller, depth: caller.depth + 1}
	var value starlark.Value
	err := in.onThread(own, func(thread *starlark.Thread) (err error) {
		value, err = starlark.Call(thread, f, nil, nil)
		return err
	})
	if err == nil {
		return outcome(value, nil)
	}
	if err = errors.Join(err, in.closeAll(own, err)); in.ctx.Err() == nil {
		in.Warn(err.Error())
	}
	return outcome(starlark.None, err)
}

func outcome(value starlark.Value, err error) *starlarkstruct.Struct {
	agent, byAgent := errors.AsType[*core.AgentError](err)
	fields := starlark.StringDict{
		"ok": starlark.Bool(err == nil), "value": value, "error": starlark.None,
		"login_failed": starlark.Bool(byAgent && agent.Class == sdk.FailureLogin),
	}
	if err != nil {
		fields["error"] = starlark.String(err.Error())
	}
	return starlarkstruct.FromStringDict(starlark.String("outcome"), fields)
}
