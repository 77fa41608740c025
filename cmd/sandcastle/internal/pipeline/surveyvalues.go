package pipeline

import (
	"slices"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"
)

const (
	// unknownType is in any error that is only about what the survey does not know.
	unknownType = "‹unknown›"

	// A value's weight is about its size in bytes. Heavier ones are taken for unknown.
	maxWeight   = 2 << 20
	maxOperands = 16 << 10
	itemWeight  = 16
)

// vague is a value that only running the script would show. Its attributes may be known.
type vague struct {
	object
	// creation is the call that made it, if it is a sandbox or a worktree.
	creation *foreseen
	// items is what it has, if it is a list of one kind.
	items *vague
}

var (
	anything = &vague{}
	// never is the result of a call that does not return.
	never = &vague{}
)

func like(sample *starlarkstruct.Struct) *vague {
	name, _ := starlark.AsString(sample.Constructor())
	return &vague{object: object{name, sample.AttrNames()}}
}

func (v *vague) Type() string {
	if v.name == "" {
		return unknownType
	}
	return v.name
}

func (v *vague) String() string { return v.Type() }

func (v *vague) item() starlark.Value {
	if v.items == nil {
		return anything
	}
	return v.items
}

// ours is one of the predeclared names, or a method of a sandbox or a worktree.
type ours struct {
	object
	name     string
	within   *foreseen
	anywhere bool
}

func (*ours) Type() string { return unknownType }

// closure is a function of the script's.
type closure struct {
	object
	function *resolve.Function
	outer    *frame
	defaults map[string]starlark.Value
}

func (c *closure) Name() string { return c.function.Name }

// CallInternal is there only for it to count as a function.
func (*closure) CallInternal(*starlark.Thread, starlark.Tuple, []starlark.Tuple) (starlark.Value, error) {
	return anything, nil
}

func nameOf(value starlark.Value) string {
	if predeclared, ok := value.(*ours); ok {
		return predeclared.name
	}
	return "the " + value.Type()
}

// isSettled reports whether a value's type and truth are known, if not its items.
func isSettled(value starlark.Value) bool {
	switch value.(type) {
	case *vague, *ours:
		return false
	}
	return true
}

func isKnown(value starlark.Value) bool {
	_, isFunction := value.(starlark.Callable)
	return isSettled(value) && !isFunction && !slices.ContainsFunc(itemsOf(value), func(item starlark.Value) bool { return !isKnown(item) })
}

// itemsOf has a dict's values, since its keys are known and cannot be changed.
func itemsOf(value starlark.Value) (items starlark.Tuple) {
	switch value := value.(type) {
	case *starlark.Dict:
		for _, item := range value.Entries() {
			items = append(items, item)
		}
	case *starlark.List:
		items = slices.Collect(value.Elements())
	case starlark.Tuple:
		items = value
	}
	return items
}

func (s *survey) weigh(value starlark.Value) int {
	s.steps++
	weight := itemWeight
	switch value := value.(type) {
	case starlark.String:
		weight += len(value)
	case starlark.Int:
		weight += value.BigInt().BitLen() / 8
	case *starlark.Dict:
		weight += s.weigh(starlark.Tuple(value.Keys()))
	}
	for _, item := range itemsOf(value) {
		if weight <= maxWeight {
			weight += s.weigh(item)
		}
	}
	return weight
}

// made takes note of a new value, which is unknown if the script may change it.
func (s *survey) made(e syntax.Expr, value starlark.Value) starlark.Value {
	if s.changed[e] || s.weigh(value) > maxWeight {
		return s.lose(itemsOf(value)...)
	}
	switch value.(type) {
	case *starlark.Dict, *starlark.List:
		s.origins[value] = origin{e, s.steps}
	}
	return value
}

// lose takes note of values that are changed, or go where the survey cannot follow them. It
// returns what is then known.
func (s *survey) lose(values ...starlark.Value) starlark.Value {
	s.loseMadeBy(s.steps, values...)
	return anything
}

func (s *survey) loseMadeBy(step int, values ...starlark.Value) {
	for _, value := range values {
		s.steps++
		switch value := value.(type) {
		case *starlark.Dict, *starlark.List:
			if origin, found := s.origins[value]; found && origin.step <= step {
				s.changed[origin.expr] = true
			}
		case *starlark.Builtin:
			s.loseMadeBy(step, value.Receiver())
		}
		if s.steps <= maxSurveySteps {
			s.loseMadeBy(step, itemsOf(value)...)
		}
	}
}

func (s *survey) oneOf(possible []starlark.Value) starlark.Value {
	if len(possible) == 1 {
		return possible[0]
	}
	return s.lose(possible...)
}
