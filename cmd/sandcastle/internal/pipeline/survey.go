package pipeline

import (
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/sandcastle-go/sandcastle/core"
)

const (
	// These bound the work on any script. Past the first, a pass follows no more single cases.
	maxCaseSteps   = 200_000
	maxSurveySteps = 2_000_000
	maxPasses      = 10
	// maxUnrolled is how many items of a known list are followed through a loop one by one.
	maxUnrolled = 50
)

// survey reads a script as an interpreter would, but with values that may be unknown, and
// down every branch. Each function and loop is read once for any arguments or items, and
// once more for each case that the text spells out.
type survey struct {
	args *starlark.Dict
	// result is that of any run.
	result *vague
	// reassigned are the variables that are bound more than once.
	reassigned map[variable]bool
	// changed are the expressions whose list or dict may be changed afterwards, and so is
	// unknown from the start. Each pass may find more, and is then made again.
	changed map[syntax.Expr]bool
	// fields are the names that some struct(...) has.
	fields map[string]bool
	pass
}

// pass is what one reading has found.
type pass struct {
	steps   int
	globals map[*module]*frame
	origins map[starlark.Value]origin
	// unread are the functions yet to be read for any arguments, and calling those being read.
	unread  []*closure
	defined map[*resolve.Function]bool
	calling []*resolve.Function
	// particular is set within one case of many. A branch that it does not take is left
	// to the reading for any case.
	particular bool

	found    Findings
	calls    []*foreseen
	listings []listing
}

// origin is where a list or a dict was made, and at which step.
type origin struct {
	expr syntax.Expr
	step int
}

type listing struct {
	tasksCall
	at syntax.Position
}

// frame has the variables of a module or of a call.
type frame struct {
	outer  *frame
	values map[variable]starlark.Value
	// masked are unknown for now, since their values rule out the branch that is being read.
	masked   map[variable]bool
	returned []starlark.Value
}

func newFrame(outer *frame) *frame {
	return &frame{outer: outer, values: map[variable]starlark.Value{}, masked: map[variable]bool{}}
}

func surveyOf(p *Pipeline, args map[string]string) *survey {
	s := &survey{args: dictOf(args), result: like(structOf(core.Result{})), reassigned: map[variable]bool{}, changed: map[syntax.Expr]bool{}, fields: map[string]bool{}}
	for _, m := range p.modules {
		if m.tree != nil {
			s.index(m.tree)
		}
	}
	for range maxPasses {
		before := len(s.changed)
		s.pass = pass{globals: map[*module]*frame{}, origins: map[starlark.Value]origin{}, defined: map[*resolve.Function]bool{}}
		s.module(p.modules[0])
		for i := 0; i < len(s.unread); i++ {
			s.enter(s.unread[i], arguments{open: true}, syntax.Position{})
		}
		if s.steps > maxSurveySteps {
			break
		}
		if len(s.changed) == before {
			return s
		}
	}
	s.pass = pass{found: Findings{{File: shortPath(p.modules[0].Path), Message: "the script is too intricate to follow, so its calls have not been checked", Warning: true}}}
	return s
}

func (s *survey) index(tree *syntax.File) {
	for v, times := range bindingsIn(tree) {
		s.reassigned[v] = times > 1
	}
	syntax.Walk(tree, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			if name, ok := call.Fn.(*syntax.Ident); ok && name.Name == "struct" {
				for _, arg := range call.Args {
					key, _ := keywordOf(arg)
					s.fields[key] = true
				}
			}
		}
		return true
	})
}

// bindingsIn counts the places that bind each variable.
func bindingsIn(root syntax.Node) map[variable]int {
	times := map[variable]int{}
	var bind func(syntax.Expr)
	bind = func(target syntax.Expr) {
		if name, ok := unparen(target).(*syntax.Ident); ok {
			// The first place may be a parameter or a load, which are not counted otherwise.
			if v := variableOf(name); v != name {
				times[v]++
			}
			times[variableOf(name)]++
		}
		for _, part := range partsOf(target) {
			bind(part)
		}
	}
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.AssignStmt:
			bind(node.LHS)
		case *syntax.ForStmt:
			bind(node.Vars)
		case *syntax.DefStmt:
			bind(node.Name)
		}
		return true
	})
	return times
}

func partsOf(target syntax.Expr) []syntax.Expr {
	switch target := unparen(target).(type) {
	case *syntax.TupleExpr:
		return target.List
	case *syntax.ListExpr:
		return target.List
	}
	return nil
}

func (s *survey) module(m *module) *frame {
	if s.globals[m] == nil {
		f := newFrame(nil)
		s.globals[m] = f
		if m.tree != nil {
			for _, statement := range m.tree.Stmts {
				if load, ok := statement.(*syntax.LoadStmt); ok {
					s.load(f, load, m.loads[load.ModuleName()])
				}
			}
			s.block(f, m.tree.Stmts)
		}
	}
	return s.globals[m]
}

func (s *survey) load(f *frame, load *syntax.LoadStmt, m *module) {
	if m == nil || m.tree == nil {
		return
	}
	loaded, globals := s.module(m), m.tree.Module.(*resolve.Module).Globals
	for i, name := range load.From {
		if at := slices.IndexFunc(globals, func(b *resolve.Binding) bool { return b.First.Name == name.Name }); at >= 0 {
			s.assign(f, load.To[i], s.lookUp(loaded, globals[at].First))
		} else {
			s.found.problem(name.NamePos, fmt.Errorf("%s does not define %s", load.ModuleName(), name.Name))
		}
	}
}

func (s *survey) lookUp(f *frame, v variable) starlark.Value {
	for own := true; f != nil && !f.masked[v]; f, own = f.outer, false {
		if value, found := f.values[v]; found && (own || !s.reassigned[v]) {
			return value
		}
	}
	return anything
}

func (s *survey) assign(f *frame, target syntax.Expr, value starlark.Value) {
	switch target := unparen(target).(type) {
	case *syntax.Ident:
		v := variableOf(target)
		if s.reassigned[v] { // It may be changed where it is no longer known.
			s.lose(value)
		}
		f.values[v] = value
	case *syntax.IndexExpr:
		s.eval(f, target.Y)
		s.lose(s.eval(f, target.X), value)
	case *syntax.DotExpr:
		s.lose(s.eval(f, target.X), value)
	default:
		parts := partsOf(target)
		items, ok := value.(starlark.Indexable)
		if ok = ok && items.Len() == len(parts); !ok {
			s.lose(value)
		}
		for i, part := range parts {
			if ok {
				s.assign(f, part, items.Index(i))
			} else {
				s.assign(f, part, anything)
			}
		}
	}
}

// forget makes unknown what a statement may or may not have bound anew.
func (s *survey) forget(f *frame, statement syntax.Node) {
	for v := range bindingsIn(statement) {
		if s.steps++; s.reassigned[v] {
			f.values[v] = anything
		}
	}
}

// block reports whether the statements are sure to be left before their end.
func (s *survey) block(f *frame, statements []syntax.Stmt) (left bool) {
	defer func(masked map[variable]bool) { f.masked = masked }(f.masked)
	for _, statement := range statements {
		if !s.statement(f, statement) {
			continue
		}
		if left = true; s.particular {
			break
		}
		if guard, ok := statement.(*syntax.IfStmt); ok {
			f.mask(guard.Cond)
		}
	}
	return left
}

func (f *frame) mask(condition syntax.Expr) {
	f.masked = maps.Clone(f.masked)
	maps.Copy(f.masked, variablesIn(condition))
}

func (s *survey) statement(f *frame, statement syntax.Stmt) (left bool) {
	switch statement := statement.(type) {
	case *syntax.ExprStmt:
		return s.eval(f, statement.X) == starlark.Value(never)
	case *syntax.AssignStmt:
		value := s.eval(f, statement.RHS)
		if statement.Op != syntax.EQ {
			s.lose(s.eval(f, statement.LHS), value)
			value = anything
		}
		s.assign(f, statement.LHS, value)
	case *syntax.DefStmt:
		s.assign(f, statement.Name, s.define(f, statement.Function.(*resolve.Function)))
	case *syntax.ReturnStmt:
		var value starlark.Value = starlark.None
		if statement.Result != nil {
			value = s.eval(f, statement.Result)
		}
		f.returned = append(f.returned, value)
		return true
	case *syntax.BranchStmt:
		return statement.Token != syntax.PASS
	case *syntax.IfStmt:
		return s.choice(f, statement)
	case *syntax.WhileStmt:
		s.forget(f, statement)
		s.branch(f, statement.Cond, s.eval(f, statement.Cond), true, func() { s.block(f, statement.Body) })
		s.forget(f, statement)
	case *syntax.ForStmt:
		s.loop(f, statement.Vars, statement.X, func() { s.forget(f, statement) }, func() { s.block(f, statement.Body) })
	}
	return false
}

func (s *survey) choice(f *frame, statement *syntax.IfStmt) (left bool) {
	condition, left := s.eval(f, statement.Cond), true
	for i, body := range [][]syntax.Stmt{statement.True, statement.False} {
		leaves := false
		if s.branch(f, statement.Cond, condition, i == 0, func() { leaves = s.block(f, body) }) {
			left = left && leaves
		}
		s.forget(f, statement)
	}
	return left
}

// branch reads what is done if a condition is as wanted, and reports whether it may be.
func (s *survey) branch(f *frame, condition syntax.Expr, value starlark.Value, wanted bool, read func()) bool {
	if !isSettled(value) || bool(value.Truth()) == wanted {
		read()
		return true
	}
	if !s.particular {
		defer func(masked map[variable]bool) { f.masked = masked }(f.masked)
		f.mask(condition)
		read()
	}
	return false
}

// loop reads a body for each item that is known, and then for any item.
func (s *survey) loop(f *frame, target, over syntax.Expr, reset, body func()) {
	turn := func(item starlark.Value) {
		reset()
		s.assign(f, target, item)
		body()
	}
	var anyItem starlark.Value = anything
	switch items := s.eval(f, over).(type) {
	case *vague:
		anyItem = items.item()
	case starlark.Sequence:
		particular := s.particular
		s.particular = true
		for i, item := range slices.Collect(starlark.Elements(items)) {
			if i == maxUnrolled || s.steps > maxCaseSteps {
				s.lose(itemsOf(items)...)
				break
			}
			turn(item)
		}
		s.particular = particular
	}
	turn(anyItem)
	reset()
}
