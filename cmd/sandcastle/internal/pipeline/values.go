package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"unicode"

	starlarkjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// object is the part of a value that has a type's name and attributes, and little else.
type object struct {
	name  string
	attrs []string
}

func (o object) Type() string          { return o.name }
func (o object) String() string        { return "<" + o.name + ">" }
func (o object) AttrNames() []string   { return o.attrs }
func (object) Freeze()                 {}
func (object) Truth() starlark.Bool    { return true }
func (o object) Hash() (uint32, error) { return 0, fmt.Errorf("unhashable type: %s", o.name) }

// valueOf gives a script one of core's results: its JSON fields in snake case, none left out.
func valueOf[T any](v T) starlark.Value { return convert(reflect.ValueOf(v)) }

func structOf[T any](v T) *starlarkstruct.Struct { return convertStruct(reflect.ValueOf(v)) }

func convert(v reflect.Value) starlark.Value {
	if raw, ok := reflect.TypeAssert[json.RawMessage](v); ok {
		if decoded, err := callJSON("decode", starlark.String(raw)); err == nil {
			return decoded
		}
		return starlark.None
	}
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return starlark.String(v.String())
	case kind == reflect.Bool:
		return starlark.Bool(v.Bool())
	case v.CanInt():
		return starlark.MakeInt64(v.Int())
	case v.CanFloat():
		return starlark.Float(v.Float())
	case kind == reflect.Pointer && !v.IsNil():
		return convert(v.Elem())
	case kind == reflect.Struct:
		return convertStruct(v)
	case kind == reflect.Slice:
		items := make([]starlark.Value, v.Len())
		for i := range items {
			items[i] = convert(v.Index(i))
		}
		return starlark.NewList(items)
	}
	return starlark.None
}

func convertStruct(v reflect.Value) *starlarkstruct.Struct {
	fields := starlark.StringDict{}
	for field, value := range v.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[snakeCase(name)] = convert(value)
		}
	}
	return starlarkstruct.FromStringDict(starlark.String(snakeCase(v.Type().Name())), fields)
}

func snakeCase(name string) string {
	var snake strings.Builder
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return snake.String()
}

func callJSON(name string, value starlark.Value) (starlark.Value, error) {
	result, err := starlark.Call(&starlark.Thread{}, starlarkjson.Module.Members[name], starlark.Tuple{value}, nil)
	if err != nil { // It has no place in a script, unlike the error that it will be part of.
		return nil, errors.New(strings.TrimPrefix(err.Error(), "json."+name+": "))
	}
	return result, nil
}

func encode(value starlark.Value) (json.RawMessage, error) {
	encoded, err := callJSON("encode", value)
	text, _ := starlark.AsString(encoded)
	return json.RawMessage(text), err
}

// maxBrackets is the depth to which encoding/json takes a text for valid.
const maxBrackets = 10_000

// jsonModule is Starlark's own. Its decoder has no limit on nesting, so an agent's text
// could overflow the stack, which nothing survives.
func jsonModule() *starlarkstruct.Module {
	members := maps.Clone(starlarkjson.Module.Members)
	decode := members["decode"].(*starlark.Builtin)
	members["decode"] = builtin(decode.Name(), func(thread *starlark.Thread, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error) {
		var text string
		var fallback starlark.Value
		if err := starlark.UnpackArgs(decode.Name(), args, keywords, "x", &text, "default?", &fallback); err != nil {
			return nil, err
		}
		switch {
		case strings.Count(text, "[")+strings.Count(text, "{") <= maxBrackets || json.Valid([]byte(text)):
			return decode.CallInternal(thread, args, keywords)
		case fallback != nil:
			return fallback, nil
		}
		return nil, fmt.Errorf("json.decode: the text is not JSON, or is nested more than %d deep", maxBrackets)
	})
	return &starlarkstruct.Module{Name: "json", Members: members}
}
