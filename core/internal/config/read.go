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

const maxFile = 1 << 20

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
	err = toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&file)
	if file.Version > Version {
		return nil, fmt.Errorf("%s has version %d, and this Sandcastle reads up to %d: upgrade Sandcastle", path, file.Version, Version)
	}
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		return nil, unknownKey(path, &unknown.Errors[0])
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		return nil, badValue(path, text, bad)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return &file, nil
}

func unknownKey(path string, err *toml.DecodeError) error {
	line, _ := err.Position()
	key := err.Key()
	within, depth := lookUp(key)
	depth = min(depth, len(key)-1)
	return fmt.Errorf("%s:%d: unknown key %q: %s", path, line, strings.Join(key[:depth+1], "."), suggest.Hint(key[depth], keysOf(within)))
}

func badValue(path, text string, err *toml.DecodeError) error {
	line, _ := err.Position()
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if key := err.Key(); len(key) > 0 && strings.HasPrefix(message, "cannot ") {
		if wanted, depth := lookUp(key); depth == len(key) {
			message = strings.Join(key, ".") + " must be " + describe(wanted)
		}
	}
	if lines := strings.Split(text, "\n"); line <= len(lines) && strings.ContainsAny(lines[line-1], "“”‘’\u00a0") {
		message += "; the line has curly quotes or a no-break space, so retype it with plain ones"
	}
	return fmt.Errorf("%s:%d: %s", path, line, message)
}

// lookUp follows a key from the top of the file for as long as it is known.
func lookUp(key []string) (reached reflect.Type, depth int) {
	reached = reflect.TypeFor[File]()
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

func describe(wanted reflect.Type) string {
	if wanted.Kind() == reflect.Pointer {
		wanted = wanted.Elem()
	}
	switch kind := wanted.Kind(); {
	case wanted == reflect.TypeFor[Duration]():
		return `a length of time, such as "90s"`
	case kind == reflect.String:
		return "a string in quotes"
	case kind == reflect.Int:
		return "a whole number"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return `a list of tables, such as [{command = "make"}]`
	}
	return "a table, under a heading in [brackets]"
}
