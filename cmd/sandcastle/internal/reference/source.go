package reference

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"time"
)

// declarations are a package's top-level values and types, by name. They are read from
// the source, since they are unexported or internal to core, and should stay so.
type declarations map[string]ast.Expr

func readPackage(dir string) (declarations, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	found := declarations{}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		ast.Inspect(file, found.add)
	}
	return found, nil
}

func (d declarations) add(node ast.Node) (descend bool) {
	switch node := node.(type) {
	case *ast.File, *ast.GenDecl:
		return true
	case *ast.TypeSpec:
		d[node.Name.Name] = node.Type
	case *ast.ValueSpec:
		for i, value := range node.Values {
			name := node.Names[i].Name
			d[name] = value
			if literal, ok := value.(*ast.CompositeLit); ok {
				for _, element := range literal.Elts {
					if field, ok := element.(*ast.KeyValueExpr); ok {
						d[name+"."+types.ExprString(field.Key)] = field.Value
					}
				}
			}
		}
	}
	return false
}

var durations = map[string]time.Duration{"time.Second": time.Second, "time.Minute": time.Minute, "time.Hour": time.Hour}

// number returns the value of a constant, or of a variable's field as in "limits.bytes".
func (d declarations) number(name string) (int64, error) {
	n, exact := constant.Int64Val(d.evaluate(d[name]))
	if !exact {
		return 0, fmt.Errorf("%s is not declared as a whole number", name)
	}
	return n, nil
}

func (d declarations) evaluate(expr ast.Expr) constant.Value {
	switch expr := expr.(type) {
	case *ast.BasicLit:
		return constant.ToInt(constant.MakeFromLiteral(expr.Value, expr.Kind, 0))
	case *ast.Ident:
		return d.evaluate(d[expr.Name])
	case *ast.SelectorExpr:
		if duration, ok := durations[types.ExprString(expr)]; ok {
			return constant.MakeInt64(int64(duration))
		}
	case *ast.BinaryExpr:
		x, y := d.evaluate(expr.X), d.evaluate(expr.Y)
		if bits, exact := constant.Uint64Val(y); exact && expr.Op == token.SHL {
			return constant.Shift(x, expr.Op, uint(bits))
		}
		if expr.Op == token.MUL {
			return constant.BinaryOp(x, expr.Op, y)
		}
	}
	return constant.MakeUnknown()
}
