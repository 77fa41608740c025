package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/sandcastle-go/sandcastle/core"
)

// maxInlined is how deep calls are followed with their arguments.
const maxInlined = 12

// arguments are those of a call. With open set there may be more.
type arguments struct {
	positional starlark.Tuple
	keywords   []starlark.Tuple
	open       bool
}

func (a arguments) values() starlark.Tuple {
	values := slices.Clone(a.positional)
	for _, keyword := range a.keywords {
		values = append(values, keyword[1])
	}
	return values
}

// keywordOf takes apart name=value, as an argument or as a parameter.
func keywordOf(e syntax.Expr) (string, syntax.Expr) {
	if pair, ok := e.(*syntax.BinaryExpr); ok && pair.Op == syntax.EQ {
		return pair.X.(*syntax.Ident).Name, pair.Y
	}
	return "", nil
}

func (s *survey) arguments(f *frame, e *syntax.CallExpr) (a arguments) {
	for _, arg := range e.Args {
		spread, _ := arg.(*syntax.UnaryExpr)
		switch key, value := keywordOf(arg); {
		case value != nil:
			a.keywords = append(a.keywords, starlark.Tuple{starlark.String(key), s.eval(f, value)})
		case spread == nil || spread.Op != syntax.STAR && spread.Op != syntax.STARSTAR:
			a.positional = append(a.positional, s.eval(f, arg))
		default:
			more := s.eval(f, spread.X)
			if dict, ok := more.(*starlark.Dict); ok && spread.Op == syntax.STARSTAR && !slices.ContainsFunc(dict.Keys(), func(key starlark.Value) bool { return key.Type() != "string" }) {
				a.keywords = append(a.keywords, dict.Items()...)
			} else if list, ok := more.(starlark.Sequence); ok && spread.Op == syntax.STAR {
				a.positional = slices.AppendSeq(a.positional, starlark.Elements(list))
			} else {
				a.open = true
			}
		}
	}
	return a
}

func (s *survey) call(f *frame, e *syntax.CallExpr) starlark.Value {
	callee, a := s.eval(f, e.Fn), s.arguments(f, e)
	switch callee := callee.(type) {
	case *ours:
		return s.callOurs(callee, a, e)
	case *starlark.Builtin:
		return s.callStarlark(callee, a, e)
	case *closure:
		return s.follow(callee, a, e.Lparen)
	}
	return s.lose(a.values()...)
}

func (s *survey) define(f *frame, function *resolve.Function) *closure {
	c := &closure{object: object{name: "function"}, function: function, outer: f, defaults: map[string]starlark.Value{}}
	for _, param := range function.Params {
		if name, value := keywordOf(param); value != nil {
			c.defaults[name] = s.eval(f, value)
		}
	}
	if !s.particular && !s.defined[function] {
		// It keeps what is masked now, since it is read later.
		later := *c
		later.outer = &frame{outer: f, masked: f.masked}
		s.defined[function], s.unread = true, append(s.unread, &later)
	}
	return c
}

// follow reads a function for the arguments of one call.
func (s *survey) follow(c *closure, a arguments, at syntax.Position) starlark.Value {
	if len(s.calling) >= maxInlined || s.steps > maxCaseSteps || slices.Contains(s.calling, c.function) {
		return s.lose(a.values()...)
	}
	defer func(particular bool) { s.particular = particular }(s.particular)
	s.particular = true
	return s.enter(c, a, at)
}

// enter reads a function's body. A call that does not fit it is reported if it has a place.
func (s *survey) enter(c *closure, a arguments, at syntax.Position) starlark.Value {
	f, began := newFrame(c.outer), s.steps
	if err := s.bind(f, c, a); err != nil {
		if at.IsValid() {
			s.found.problem(at, fmt.Errorf("%s %w", c.function.Name, err))
		}
		return s.lose(a.values()...)
	}
	s.calling = append(s.calling, c.function)
	if !s.block(f, c.function.Body) {
		f.returned = append(f.returned, starlark.None)
	}
	s.calling = s.calling[:len(s.calling)-1]
	result := s.oneOf(f.returned)
	if !at.IsValid() { // Whoever gets it is not known, but what is new is theirs alone.
		s.loseMadeBy(began, result)
	}
	return result
}

func (s *survey) bind(f *frame, c *closure, a arguments) error {
	rest, extra := a.positional, starlark.NewDict(len(a.keywords))
	for _, keyword := range a.keywords {
		_ = extra.SetKey(keyword[0], keyword[1]) // A string can be a key.
	}
	var missing []string
	var kwargs *syntax.UnaryExpr
	byPosition := true
	for _, param := range c.function.Params {
		if star, ok := param.(*syntax.UnaryExpr); ok {
			if byPosition = false; star.Op == syntax.STARSTAR {
				kwargs = star
			} else if star.X != nil {
				s.assign(f, star.X, s.unlessOpen(a, rest))
				rest = nil
			}
			continue
		}
		if pair, ok := param.(*syntax.BinaryExpr); ok {
			param = pair.X
		}
		name := param.(*syntax.Ident).Name
		value, given, _ := extra.Delete(starlark.String(name))
		switch {
		case byPosition && len(rest) > 0:
			value, rest = rest[0], rest[1:]
		case given:
		case c.defaults[name] != nil:
			value = s.unlessOpen(a, c.defaults[name])
		default:
			value, missing = anything, append(missing, name)
		}
		s.assign(f, param, value)
	}
	switch {
	case len(rest) > 0:
		return fmt.Errorf("is given %d more arguments than it takes", len(rest))
	case kwargs == nil && extra.Len() > 0:
		return fmt.Errorf("has no parameter %s", extra.Keys()[0])
	case len(missing) > 0 && !a.open:
		return fmt.Errorf("needs an argument for %s", strings.Join(missing, ", "))
	case kwargs != nil:
		s.assign(f, kwargs.X, s.unlessOpen(a, s.made(kwargs, extra)))
	}
	return nil
}

func (s *survey) unlessOpen(a arguments, value starlark.Value) starlark.Value {
	if a.open {
		return s.lose(itemsOf(value)...)
	}
	return value
}

var (
	// These change nothing, and their results are not much larger than their arguments.
	// The first kind does not look into the items that it hands on.
	rearranging = []string{"dict", "list", "tuple", "len", "get", "items", "keys", "values", "enumerate", "zip"}
	computing   = []string{"str", "int", "bool", "sorted", "format", "join", "split", "strip", "lower", "upper", "startswith", "endswith"}
)

func (s *survey) callStarlark(callee *starlark.Builtin, a arguments, e *syntax.CallExpr) starlark.Value {
	name, inputs := callee.Name(), a.values()
	if callee.Receiver() != nil {
		inputs = append(inputs, callee.Receiver())
	}
	switch {
	case name == "fail":
		return never
	case name == "print" || name == "repr" || name == "type":
		return anything
	case name == "get" && len(a.positional) > 0 && !isKnown(a.positional[0]):
	case a.open || s.weigh(inputs) > maxOperands:
	case slices.Contains(rearranging, name), slices.Contains(computing, name) && isKnown(inputs):
		if result, err := starlark.Call(&starlark.Thread{}, callee, a.positional, a.keywords); err == nil {
			if name == "get" {
				return result
			}
			return s.made(e, result)
		}
	}
	if slices.Contains(rearranging, name) || slices.Contains(computing, name) {
		for _, input := range inputs {
			s.lose(itemsOf(input)...)
		}
		return anything
	}
	return s.lose(inputs...)
}

func (s *survey) callOurs(callee *ours, a arguments, e *syntax.CallExpr) starlark.Value {
	at := syntax.Start(e)
	if entry := core.EntryPoint(callee.name); slices.Contains(entries, entry) {
		f := &foreseen{at: at, entry: entry, arguments: a, within: callee.within, anywhere: callee.anywhere}
		if s.calls = append(s.calls, f); creates(entry) {
			return &vague{object: members[entry], creation: f}
		}
		return s.result
	}
	var result starlark.Value = anything
	var err error
	switch callee.name {
	case "args.get":
		if s.lose(a.values()...); len(a.positional) > 0 {
			return s.item(s.args, a.positional[0])
		}
	case "close":
		result, err = s.result, starlark.UnpackArgs("close", a.positional, a.keywords)
	case "exec":
		_, err = parseExec(a.positional, a.keywords)
		result = like(structOf(execResult{}))
	case "close_task":
		_, _, err = parseCloseTask(a.positional, a.keywords)
	case "tasks":
		var c tasksCall
		if c, err = parseTasks(a.positional, a.keywords); err == nil && !a.open {
			s.listings = append(s.listings, listing{c, at})
		}
		result = &vague{items: like(structOf(core.Task{}))}
	case "parallel":
		var functions []starlark.Value
		functions, _, err = parseParallel(a.positional, a.keywords)
		for _, function := range functions {
			if c, ok := function.(*closure); ok {
				s.lose(s.follow(c, arguments{}, at))
			}
		}
		result = &vague{items: like(outcome(starlark.None, nil))}
	default:
		return s.lose(a.values()...)
	}
	if err != nil && !a.open && !strings.Contains(err.Error(), unknownType) {
		s.found.problem(at, err)
	}
	return result
}
