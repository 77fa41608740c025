package pipeline

import (
	"fmt"
	"math/big"
	"slices"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

func (s *survey) eval(f *frame, e syntax.Expr) starlark.Value {
	if s.steps++; e == nil || s.steps > maxSurveySteps {
		return anything
	}
	switch e := unparen(e).(type) {
	case *syntax.Ident:
		return s.name(f, e)
	case *syntax.Literal:
		return literal(e)
	case *syntax.ListExpr:
		return s.made(e, starlark.NewList(s.evalAll(f, e.List...)))
	case *syntax.TupleExpr:
		return s.made(e, s.evalAll(f, e.List...))
	case *syntax.DictExpr:
		return s.dict(f, e)
	case *syntax.LambdaExpr:
		return s.define(f, e.Function.(*resolve.Function))
	case *syntax.CallExpr:
		return s.call(f, e)
	case *syntax.DotExpr:
		return s.attribute(s.eval(f, e.X), e)
	case *syntax.IndexExpr:
		return s.item(s.eval(f, e.X), s.eval(f, e.Y))
	case *syntax.SliceExpr:
		s.lose(s.evalAll(f, e.X, e.Lo, e.Hi, e.Step)...)
	case *syntax.CondExpr:
		return s.conditional(f, e)
	case *syntax.UnaryExpr:
		return unary(e.Op, s.eval(f, e.X))
	case *syntax.BinaryExpr:
		return s.binary(f, e)
	case *syntax.Comprehension:
		s.comprehension(f, e, e.Clauses)
	}
	return anything
}

func (s *survey) evalAll(f *frame, all ...syntax.Expr) starlark.Tuple {
	values := make(starlark.Tuple, len(all))
	for i, e := range all {
		values[i] = s.eval(f, e)
	}
	return values
}

func (s *survey) name(f *frame, name *syntax.Ident) starlark.Value {
	binding, _ := name.Binding.(*resolve.Binding)
	switch {
	case binding == nil || binding.Scope == resolve.Undefined:
		return anything
	case binding.Scope == resolve.Universal:
		return starlark.Universe[name.Name]
	case binding.Scope == resolve.Predeclared:
		return &ours{name: name.Name}
	}
	return s.lookUp(f, binding.First)
}

func literal(e *syntax.Literal) starlark.Value {
	switch value := e.Value.(type) {
	case string:
		if e.Token == syntax.STRING {
			return starlark.String(value)
		}
	case int64:
		return starlark.MakeInt64(value)
	case *big.Int:
		return starlark.MakeBigInt(value)
	case float64:
		return starlark.Float(value)
	}
	return anything
}

func (s *survey) dict(f *frame, e *syntax.DictExpr) starlark.Value {
	dict, whole := starlark.NewDict(len(e.List)), true
	for _, entry := range e.List {
		pair := s.evalAll(f, entry.(*syntax.DictEntry).Key, entry.(*syntax.DictEntry).Value)
		if !isKnown(pair[0]) || dict.SetKey(pair[0], pair[1]) != nil {
			s.lose(pair[1])
			whole = false
		}
	}
	if !whole {
		return s.lose(dict)
	}
	return s.made(e, dict)
}

func (s *survey) comprehension(f *frame, e *syntax.Comprehension, clauses []syntax.Node) {
	if len(clauses) == 0 {
		if entry, ok := e.Body.(*syntax.DictEntry); ok {
			s.lose(s.evalAll(f, entry.Key, entry.Value)...)
			return
		}
		value := s.eval(f, e.Body)
		if function, ok := value.(*closure); ok {
			s.follow(function, arguments{}, syntax.Position{}) // as parallel would
		}
		s.lose(value)
		return
	}
	rest := func() { s.comprehension(f, e, clauses[1:]) }
	switch clause := clauses[0].(type) {
	case *syntax.ForClause:
		s.loop(f, clause.Vars, clause.X, func() {}, rest)
	case *syntax.IfClause:
		s.branch(f, clause.Cond, s.eval(f, clause.Cond), true, rest)
	}
}

func (s *survey) conditional(f *frame, e *syntax.CondExpr) starlark.Value {
	condition := s.eval(f, e.Cond)
	var possible []starlark.Value
	for i, alternative := range []syntax.Expr{e.True, e.False} {
		var value starlark.Value
		if s.branch(f, e.Cond, condition, i == 0, func() { value = s.eval(f, alternative) }) {
			possible = append(possible, value)
		}
	}
	return s.oneOf(possible)
}

func unary(op syntax.Token, x starlark.Value) starlark.Value {
	if op == syntax.NOT && isSettled(x) {
		return !x.Truth()
	}
	if result, err := starlark.Unary(op, x); err == nil {
		return result
	}
	return anything
}

func (s *survey) binary(f *frame, e *syntax.BinaryExpr) starlark.Value {
	x := s.eval(f, e.X)
	if e.Op == syntax.AND || e.Op == syntax.OR {
		var y starlark.Value
		switch reached := s.branch(f, e.X, x, e.Op == syntax.AND, func() { y = s.eval(f, e.Y) }); {
		case !reached:
			return x
		case isSettled(x):
			return y
		}
		return s.lose(x, y)
	}
	y := s.eval(f, e.Y)
	// Two lists, or two dicts, can be joined whatever is in them.
	joins := (e.Op == syntax.PLUS || e.Op == syntax.PIPE) && isSettled(x) && x.Type() == y.Type()
	if !joins && !isKnown(starlark.Tuple{x, y}) || e.Op == syntax.STAR && (x.Type() != "int" || y.Type() != "int") || s.weigh(starlark.Tuple{x, y}) > maxOperands {
		return s.lose(x, y)
	}
	result, err := operate(e.Op, x, y)
	if err != nil {
		// In one case of many, a guard that could not be followed may keep this from happening.
		if !s.particular {
			s.found.problem(e.OpPos, err)
		}
		return anything
	}
	return s.made(e, result)
}

func operate(op syntax.Token, x, y starlark.Value) (starlark.Value, error) {
	if slices.Contains([]syntax.Token{syntax.EQL, syntax.NEQ, syntax.LT, syntax.LE, syntax.GT, syntax.GE}, op) {
		holds, err := starlark.Compare(op, x, y)
		return starlark.Bool(holds), err
	}
	return starlark.Binary(op, x, y)
}

func (s *survey) item(of, key starlark.Value) starlark.Value {
	switch of := of.(type) {
	case *vague:
		return of.item()
	case *ours:
		if of.name == "args" {
			return s.item(s.args, key)
		}
	case *starlark.Dict:
		if value, found, _ := of.Get(key); found {
			return value
		}
	case starlark.Indexable:
		if i, err := starlark.AsInt32(key); err == nil && -of.Len() <= i && i < of.Len() {
			return of.Index((i + of.Len()) % of.Len())
		}
	}
	// The container stays as it is, whatever becomes of the item.
	return s.lose(itemsOf(of)...)
}

func (s *survey) attribute(of starlark.Value, e *syntax.DotExpr) starlark.Value {
	name := e.Name.Name
	var known []string
	switch of := of.(type) {
	case *vague:
		if known = of.attrs; known == nil && (name == "run" || name == "interactive") && !s.fields[name] && !s.fields[""] {
			return &ours{name: name, anywhere: true}
		}
		if of.creation != nil && slices.Contains(known, name) && name != "branch" && name != "path" {
			return &ours{name: name, within: of.creation}
		}
		if known == nil || slices.Contains(known, name) {
			return anything
		}
	case *ours:
		if of.name == "args" && name == "get" {
			return &ours{name: "args.get"}
		}
		if known = jsonModule().AttrNames(); of.name != "json" || slices.Contains(known, name) {
			return anything
		}
	case starlark.HasAttrs:
		if value, err := of.Attr(name); err == nil && value != nil {
			return value
		}
		known = of.AttrNames()
	default:
		return anything
	}
	if _, isVague := of.(*vague); isVague || !s.particular {
		s.found.problem(e.Dot, fmt.Errorf("%s has no .%s: %s", nameOf(of), name, suggest.Hint(name, known)))
	}
	return anything
}
