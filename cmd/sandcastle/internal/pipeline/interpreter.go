package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/turnstile"
)

const (
	maxCallDepth = 1000
	// maxCallers is how many of the calls that led to an error are shown.
	maxCallers = 8
)

// Options say how a pipeline is run.
type Options struct {
	// Profile is the config's profile for the calls that name none.
	Profile string
	Args    map[string]string
	// Trust is as in [core.RunOptions]. That the scripts are trusted is for the caller to see to.
	Trust bool
	// NetworkMode, if it is set, is that of every call, and AllowHosts are added to theirs.
	NetworkMode core.NetworkMode
	AllowHosts  []string

	// Watch is called for each thing that starts. Like Print and Warn, it may be called
	// from any goroutine.
	Watch       func(label string) Watcher
	Print, Warn func(text string)
}

// Watcher follows one run, or the life of a sandbox or a worktree.
type Watcher interface {
	Show(event.Event)
	// Rest says that nothing is going on, until the next phase if there is one.
	Rest()
	End(*core.Result)
}

// interpreter is one execution of a pipeline.
type interpreter struct {
	Options
	ctx         context.Context
	config      *core.Config
	predeclared starlark.StringDict
	ledger      *Ledger
	backlogs    backlogs
	// target is the branch that the pipeline began on.
	target string
	// terminal has room for the one run that may use it.
	terminal turnstile.Turnstile

	// turn is held by the one thread that interprets. It guards the script's values, and
	// the fields below.
	turn    sync.Mutex
	loaded  map[*module]starlark.StringDict
	open    []*kept
	started int
	threads int
	// listed are the tasks by id, as they were last listed.
	listed map[string]core.Task
}

// strand is a thread's place among the others.
type strand struct {
	parent *strand
	depth  int
}

func strandOf(thread *starlark.Thread) *strand {
	s, _ := thread.Local("strand").(*strand)
	return s
}

// under reports whether s is other, or was started from it.
func (s *strand) under(other *strand) bool { return s != nil && (s == other || s.parent.under(other)) }

var predeclaredNames = []string{"run", "interactive", "merge", "create_sandbox", "create_worktree", "parallel", "tasks", "close_task", "args", "json", "struct", "target_branch"}

// Run runs the pipeline, and closes whatever it leaves open. Its runs go into the
// ledger as they end.
func (p *Pipeline) Run(ctx context.Context, options Options, ledger *Ledger) error {
	if err := p.Findings.Err(); err != nil {
		return err
	}
	if _, err := p.config.Options(options.Profile); err != nil {
		return err
	}
	in := &interpreter{
		Options: options, ctx: ctx, config: p.config, ledger: ledger, backlogs: backlogsOf(p.config), terminal: turnstile.New(),
		loaded: map[*module]starlark.StringDict{}, listed: map[string]core.Task{}, target: checkedOut(ctx, p.config),
	}
	args := dictOf(options.Args)
	args.Freeze()
	in.predeclared = starlark.StringDict{
		"parallel": builtin("parallel", in.parallel), "tasks": builtin("tasks", in.tasks), "close_task": builtin("close_task", in.closeTask),
		"args": args, "json": jsonModule(), "struct": starlark.NewBuiltin("struct", starlarkstruct.Make), "target_branch": starlark.String(in.target),
	}
	for _, entry := range entries {
		in.predeclared[string(entry)] = in.entryPoint(entry, nil)
	}

	in.turn.Lock()
	defer in.turn.Unlock()
	main := &strand{}
	err := in.onThread(main, func(thread *starlark.Thread) error {
		_, err := in.execute(thread, p.modules[0])
		return err
	})
	return errors.Join(err, in.closeAll(main, err))
}

// onThread runs Starlark code, for a caller that has the turn.
func (in *interpreter) onThread(s *strand, run func(*starlark.Thread) error) (err error) {
	thread := &starlark.Thread{
		Print: func(_ *starlark.Thread, text string) { in.Print(text) },
		OnMaxSteps: func(thread *starlark.Thread) {
			// The first frame is no call, and a step makes no more than one.
			room := maxCallDepth - (thread.CallStackDepth() - 1)
			if room < 0 {
				thread.Cancel(fmt.Sprintf("functions call each other more than %d deep: end the recursion, or use a loop", maxCallDepth))
			}
			thread.SetMaxExecutionSteps(thread.ExecutionSteps() + uint64(max(room, 0)) + 1)
		},
	}
	thread.SetLocal("strand", s)
	thread.SetMaxExecutionSteps(maxCallDepth)
	defer context.AfterFunc(in.ctx, func() { thread.Cancel("stopped") })()
	err = run(thread)
	if cause := context.Cause(in.ctx); cause != nil {
		return cause
	}
	return located(err)
}

func (in *interpreter) execute(thread *starlark.Thread, m *module) (starlark.StringDict, error) {
	if globals, done := in.loaded[m]; done {
		return globals, nil
	}
	outer := thread.Load
	defer func() { thread.Load = outer }()
	thread.Load = func(thread *starlark.Thread, name string) (starlark.StringDict, error) {
		return in.execute(thread, m.loads[name])
	}
	globals, err := m.program.Init(thread, in.predeclared)
	in.loaded[m] = globals
	return globals, err
}

// waiting lets another thread interpret while this one does something that touches
// no value of the script's.
func (in *interpreter) waiting(do func()) {
	in.turn.Unlock()
	defer in.turn.Lock()
	do()
}

// function is a built-in, less the argument that none of them needs.
type function func(thread *starlark.Thread, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error)

func builtin(name string, f function) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error) {
		return f(thread, args, keywords)
	})
}

func dictOf(pairs map[string]string) *starlark.Dict {
	dict := starlark.NewDict(len(pairs))
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		_ = dict.SetKey(starlark.String(key), starlark.String(pairs[key])) // A string can be a key.
	}
	return dict
}

// scriptError is an error with the lines that led to it.
type scriptError struct {
	text  string
	cause error
}

func (e *scriptError) Error() string { return e.text }
func (e *scriptError) Unwrap() error { return e.cause }

func located(err error) error {
	failure, ok := errors.AsType[*starlark.EvalError](err)
	if !ok {
		return err
	}
	// One that comes from a loaded script has the longer story.
	if inner := failure.Unwrap(); errors.As(inner, new(*starlark.EvalError)) {
		return located(inner)
	}
	var places []string
	for _, frame := range slices.Backward(failure.CallStack) {
		if frame.Pos.Line > 0 {
			places = append(places, fmt.Sprintf("%s:%d", frame.Pos.Filename(), frame.Pos.Line))
		}
	}
	text := strings.TrimPrefix(strings.TrimPrefix(failure.Msg, "fail: "), "Starlark computation cancelled: ")
	if places = slices.Compact(places); len(places) > 0 {
		text = strings.Join(append([]string{places[0] + ": " + text}, places[1:min(len(places), 1+maxCallers)]...), "\n  called from ")
	}
	return &scriptError{text, err}
}
