package pipeline

import (
	"errors"
	"fmt"

	"go.starlark.net/resolve"
	"go.starlark.net/syntax"
)

// Finding is something wrong in a file, at a line unless that is 0.
type Finding struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
	// Warning is set if it may be meant, or is only so on this machine for now.
	Warning bool `json:"-"`
}

// Place is the file and the line, as editors read them.
func (f Finding) Place() string {
	if f.Line == 0 {
		return f.File
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}

func (f Finding) Error() string { return f.Place() + ": " + f.Message }

// Findings are problems and warnings.
type Findings []Finding

// Split returns each kind by itself. Neither is nil.
func (all Findings) Split() (problems, warnings Findings) {
	problems, warnings = Findings{}, Findings{}
	for _, f := range all {
		if f.Warning {
			warnings = append(warnings, f)
		} else {
			problems = append(problems, f)
		}
	}
	return problems, warnings
}

// Err joins the problems, if there are any.
func (all Findings) Err() error {
	var errs []error
	for _, f := range all {
		if !f.Warning {
			errs = append(errs, f)
		}
	}
	return errors.Join(errs...)
}

func (all *Findings) problem(at syntax.Position, err error) {
	*all = append(*all, Finding{File: at.Filename(), Line: int(at.Line), Message: err.Error()})
}

func (all *Findings) warning(at syntax.Position, message string) {
	*all = append(*all, Finding{File: at.Filename(), Line: int(at.Line), Message: message, Warning: true})
}

// lateBindings finds the likes of [lambda: work(t) for t in tasks], where every
// function would work on the last task.
func lateBindings(tree *syntax.File) (found Findings) {
	check := func(kept, loopVariables syntax.Expr) {
		lambda, _ := unparen(kept).(*syntax.LambdaExpr)
		if lambda == nil {
			return
		}
		looping := variablesIn(loopVariables)
		for variable := range variablesIn(lambda.Body) {
			if looping[variable] {
				found.warning(lambda.Lambda, fmt.Sprintf("each of these functions will see only the last %s of the loop: write `lambda %[1]s=%[1]s: …`", variable.Name))
			}
		}
	}
	syntax.Walk(tree, func(node syntax.Node) bool {
		switch loop := node.(type) {
		case *syntax.Comprehension:
			for _, clause := range loop.Clauses {
				if clause, ok := clause.(*syntax.ForClause); ok {
					check(loop.Body, clause.Vars)
				}
			}
		case *syntax.ForStmt:
			syntax.Walk(loop, func(node syntax.Node) bool {
				if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) == 1 {
					if method, ok := call.Fn.(*syntax.DotExpr); ok && method.Name.Name == "append" {
						check(call.Args[0], loop.Vars)
					}
				}
				return true
			})
		}
		return true
	})
	return found
}

// variable stands for a variable by the first place where it is bound.
type variable = *syntax.Ident

// variableOf is nil for a name that the script does not bind.
func variableOf(name *syntax.Ident) variable {
	if binding, ok := name.Binding.(*resolve.Binding); ok {
		return binding.First
	}
	return nil
}

func variablesIn(root syntax.Node) map[variable]bool {
	found := map[variable]bool{}
	syntax.Walk(root, func(node syntax.Node) bool {
		if name, ok := node.(*syntax.Ident); ok && variableOf(name) != nil {
			found[variableOf(name)] = true
		}
		return true
	})
	return found
}

func unparen(e syntax.Expr) syntax.Expr {
	for {
		paren, ok := e.(*syntax.ParenExpr)
		if !ok {
			return e
		}
		e = paren.X
	}
}
