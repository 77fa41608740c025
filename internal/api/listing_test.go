package api

import (
	"fmt"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/version"
)

// protocol is the generated package, whose clients only it implements.
const protocol = version.Module + "/proto/"

// A listing has a line for each promise of each package. A change that would break a
// user changes or removes a line, and any other only adds some.
type listing map[string][]string

func (l listing) String() string {
	var text strings.Builder
	for _, path := range slices.Sorted(maps.Keys(l)) {
		fmt.Fprintf(&text, "\npackage %s\n", path)
		for _, line := range l[path] {
			text.WriteString(line + "\n")
		}
	}
	return text.String()
}

func parse(text string) listing {
	l, path := listing{}, ""
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if name, ok := strings.CutPrefix(line, "package "); ok {
			path, l[name] = name, nil
		} else if line != "" && !strings.HasPrefix(line, "#") {
			l[path] = append(l[path], line)
		}
	}
	return l
}

// without returns what l has and other lacks.
func (l listing) without(other listing) (missing []string) {
	for _, path := range slices.Sorted(maps.Keys(l)) {
		if _, ok := other[path]; !ok {
			missing = append(missing, "package "+path)
			continue
		}
		for _, line := range l[path] {
			if !slices.Contains(other[path], line) {
				missing = append(missing, path+": "+strings.TrimSpace(line))
			}
		}
	}
	return missing
}

func isPublic(path string) bool { return !strings.Contains(path+"/", "/internal/") }

type lister struct {
	pkg   *types.Package
	lines []string
	// names are what the listing calls the types that a user can reach but not import.
	names map[*types.TypeName]string
	// unnamed are those of them that no alias stands for.
	unnamed []*types.TypeName
}

func list(pkg *types.Package) []string {
	l := &lister{pkg: pkg, names: map[*types.TypeName]string{}}
	var exported []types.Object
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			exported = append(exported, object)
			if _, isType := object.(*types.TypeName); isType && hidden(object.Type()) != nil {
				l.names[hidden(object.Type())] = name
			}
		}
	}
	for _, object := range exported {
		switch object := object.(type) {
		case *types.Const:
			l.add(fmt.Sprintf("const %s %s = %s", object.Name(), l.spell(object.Type()), object.Val().ExactString()))
		case *types.Var:
			l.add(fmt.Sprintf("var %s %s", object.Name(), l.spell(object.Type())))
		case *types.Func:
			l.add(fmt.Sprintf("func %s%s", object.Name(), l.signature(object.Signature())))
		case *types.TypeName:
			if object.IsAlias() && hidden(object.Type()) == nil {
				l.add(fmt.Sprintf("type %s = %s", object.Name(), l.spell(types.Unalias(object.Type()))))
			} else {
				l.define(object.Name(), object.Type())
			}
		}
	}
	for i := 0; i < len(l.unnamed); i++ {
		l.define(l.names[l.unnamed[i]], l.unnamed[i].Type())
	}
	return l.lines
}

// hidden returns the declaration of a type of ours that a user cannot import.
func hidden(t types.Type) *types.TypeName {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || named.Obj().Pkg() == nil {
		return nil
	}
	object, path := named.Obj(), named.Obj().Pkg().Path()
	if !strings.HasPrefix(path, version.Module) || object.Exported() && isPublic(path) {
		return nil
	}
	return object
}

func (l *lister) add(line string) { l.lines = append(l.lines, line) }

func (l *lister) define(name string, t types.Type) {
	named := types.Unalias(t).(*types.Named)
	heading := name + l.typeParams(named.TypeParams())
	switch under := named.Underlying().(type) {
	case *types.Struct:
		l.add(fmt.Sprintf("type %s struct", heading))
		l.fields(name, under)
	case *types.Interface:
		l.add(fmt.Sprintf("type %s interface%s", heading, l.demands(name, under)))
	default:
		l.add(fmt.Sprintf("type %s %s", heading, l.spell(under)))
	}
	values := types.NewMethodSet(named)
	for method := range values.Methods() {
		l.method(name, method.Obj())
	}
	for method := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		if values.Lookup(method.Obj().Pkg(), method.Obj().Name()) == nil {
			l.method("(*"+name+")", method.Obj())
		}
	}
}

func (l *lister) fields(owner string, s *types.Struct) {
	for i := range s.NumFields() {
		field, tag := s.Field(i), ""
		if s.Tag(i) != "" && !strings.HasPrefix(l.pkg.Path(), protocol) {
			tag = " `" + s.Tag(i) + "`"
		}
		inner, isStruct := field.Type().Underlying().(*types.Struct)
		switch {
		case field.Embedded() && !field.Exported() && isStruct:
			l.fields(owner, inner)
		case field.Embedded():
			l.add(fmt.Sprintf("\t%s embeds %s%s", owner, l.spell(field.Type()), tag))
		case field.Exported():
			l.add(fmt.Sprintf("\t%s.%s %s%s", owner, field.Name(), l.spell(field.Type()), tag))
		}
	}
}

func (l *lister) method(receiver string, method types.Object) {
	if method.Exported() {
		l.add(fmt.Sprintf("\t%s.%s%s", receiver, method.Name(), l.signature(method.Type().(*types.Signature))))
	}
}

// demands names all that an implementation needs on one line, so that one more is a change.
func (l *lister) demands(name string, i *types.Interface) string {
	if !i.IsMethodSet() {
		return strings.TrimPrefix(types.TypeString(i, l.qualify), "interface")
	}
	var methods []string
	for method := range i.Methods() {
		if !method.Exported() || strings.HasPrefix(l.pkg.Path(), protocol) && strings.HasSuffix(name, "Client") {
			return ", which may grow"
		}
		methods = append(methods, method.Name())
	}
	return " { " + strings.Join(methods, ", ") + " }"
}

func (l *lister) qualify(pkg *types.Package) string {
	if pkg == l.pkg {
		return ""
	}
	return pkg.Name()
}

// spell leaves out the names of parameters, which are no promise.
func (l *lister) spell(t types.Type) string {
	switch t := t.(type) {
	case *types.Pointer:
		return "*" + l.spell(t.Elem())
	case *types.Slice:
		return "[]" + l.spell(t.Elem())
	case *types.Map:
		return "map[" + l.spell(t.Key()) + "]" + l.spell(t.Elem())
	case *types.Signature:
		return "func" + l.signature(t)
	case *types.Alias:
		if pkg := t.Obj().Pkg(); pkg != nil && (!t.Obj().Exported() || !isPublic(pkg.Path())) {
			return l.spell(t.Rhs())
		}
	case *types.Named:
		return l.name(t)
	}
	return types.TypeString(t, l.qualify)
}

func (l *lister) name(t *types.Named) string {
	name := t.Obj().Name()
	if pkg := t.Obj().Pkg(); pkg != nil && pkg != l.pkg {
		name = pkg.Name() + "." + name
	}
	if object := hidden(t); object != nil {
		if l.names[object] == "" {
			l.names[object], l.unnamed = name, append(l.unnamed, object)
		}
		name = l.names[object]
	}
	var args []string
	for arg := range t.TypeArgs().Types() {
		args = append(args, l.spell(arg))
	}
	return name + bracketed(args)
}

func (l *lister) typeParams(params *types.TypeParamList) string {
	var all []string
	for param := range params.TypeParams() {
		all = append(all, param.Obj().Name()+" "+l.spell(param.Constraint()))
	}
	return bracketed(all)
}

func bracketed(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (l *lister) signature(s *types.Signature) string {
	params, results := l.tuple(s.Params()), l.tuple(s.Results())
	if s.Variadic() {
		params[len(params)-1] = "..." + strings.TrimPrefix(params[len(params)-1], "[]")
	}
	text := l.typeParams(s.TypeParams()) + "(" + strings.Join(params, ", ") + ")"
	if len(results) > 1 {
		return text + " (" + strings.Join(results, ", ") + ")"
	}
	return strings.Join(append([]string{text}, results...), " ")
}

func (l *lister) tuple(tuple *types.Tuple) (spelled []string) {
	for v := range tuple.Variables() {
		spelled = append(spelled, l.spell(v.Type()))
	}
	return spelled
}
