package config

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
	"github.com/sandcastle-go/sandcastle/internal/textfile"
)

const (
	maxFile   = 1 << 20
	maxFaults = 20
)

// Read reads a config file. A missing one is empty.
func Read(path string) (*File, error) {
	if err := files.CheckRegular(path); err != nil {
		return nil, err
	}
	text, err := textfile.Read(path, maxFile)
	if files.Absent(err) {
		return &File{}, nil
	}
	if err != nil {
		return nil, err
	}
	var file File
	faults := decode(text, &file)
	if file.Version > Version {
		return nil, fmt.Errorf("%s has version %d, and this Sandcastle reads up to %d: upgrade Sandcastle", path, file.Version, Version)
	}
	if len(faults) == 0 {
		return &file, nil
	}
	lines := strings.Split(text, "\n")
	errs := make([]error, len(faults))
	for i, f := range faults {
		if f.line == 0 {
			errs[i] = fmt.Errorf("%s: %s", path, f.message)
			continue
		}
		if f.line <= len(lines) && strings.ContainsAny(lines[f.line-1], "“”‘’\u00a0") {
			f.message += "; the line has curly quotes or a no-break space, so retype it with plain ones"
		}
		errs[i] = fmt.Errorf("%s:%d: %s", path, f.line, f.message)
	}
	return nil, errors.Join(errs...)
}

// fault is what is wrong with a text, at a line unless that is 0.
type fault struct {
	line    int
	message string
}

func decode[T any](text string, into *T) []fault {
	root := reflect.TypeFor[T]()
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(into)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var faults []fault
		for _, key := range unknown.Errors[:min(len(unknown.Errors), maxFaults)] {
			faults = append(faults, unknownKey(root, &key))
		}
		return faults
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		return []fault{badValue(root, bad)}
	}
	if err != nil {
		return []fault{{message: strings.TrimPrefix(err.Error(), "toml: ")}}
	}
	return nil
}

func unknownKey(root reflect.Type, err *toml.DecodeError) fault {
	line, _ := err.Position()
	key := err.Key()
	within, depth := lookUp(root, key)
	depth = min(depth, len(key)-1)
	return fault{line, fmt.Sprintf("unknown key %q: %s", strings.Join(key[:depth+1], "."), suggest.Hint(key[depth], keysOf(within)))}
}

func badValue(root reflect.Type, err *toml.DecodeError) fault {
	line, _ := err.Position()
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if key := err.Key(); len(key) > 0 && strings.HasPrefix(message, "cannot ") {
		if wanted, depth := lookUp(root, key); depth == len(key) {
			message = strings.Join(key, ".") + " must be " + describe(wanted)
		}
	}
	return fault{line, message}
}

// lookUp follows a key from the top for as long as it is known.
func lookUp(root reflect.Type, key []string) (reached reflect.Type, depth int) {
	reached = root
	for ; depth < len(key); depth++ {
		for reached.Kind() == reflect.Pointer || reached.Kind() == reflect.Slice {
			reached = reached.Elem()
		}
		next := fieldsOf(reached)[key[depth]]
		if reached.Kind() == reflect.Map {
			next = reached.Elem()
		}
		if next == nil {
			break
		}
		reached = next
	}
	return reached, depth
}

func fieldsOf(table reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	if table.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(table) {
			if key := field.Tag.Get("toml"); key != "" {
				fields[key] = field.Type
			}
		}
	}
	return fields
}

func keysOf(table reflect.Type) []string {
	var keys []string
	for key := range fieldsOf(table) {
		keys = append(keys, key)
	}
	return keys
}

const aTable = "a table, under a heading in [brackets]"

func describe(wanted reflect.Type) string {
	if wanted.Kind() == reflect.Pointer {
		wanted = wanted.Elem()
	}
	switch kind := wanted.Kind(); {
	case wanted == reflect.TypeFor[Duration]():
		return `a length of time, such as "90s"`
	case kind == reflect.String:
		return "a string in quotes"
	case kind == reflect.Int, kind == reflect.Int64:
		return "a whole number"
	case kind == reflect.Float64:
		return "a number, without quotes"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return `a list of tables, such as [{command = "make"}]`
	}
	return aTable
}
