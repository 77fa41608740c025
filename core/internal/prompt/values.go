package prompt

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// values hands out what placeholders stand for, and notes which were asked for.
type values struct {
	byName  map[string]string
	used    map[string]bool
	missing []string // in order of first use
}

func newValues(args, builtins map[string]string) (*values, error) {
	v := &values{byName: map[string]string{}, used: map[string]bool{}}
	maps.Copy(v.byName, builtins)
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if _, taken := builtins[name]; taken {
			return nil, fmt.Errorf("the argument %s has the name of a built-in one; leave it out, or rename it", name)
		}
		if !isName(name) {
			return nil, fmt.Errorf("no placeholder can be named %q; use letters, digits and _, and do not start with a digit", name)
		}
		v.byName[name] = args[name]
	}
	return v, nil
}

func (v *values) use(name string) string {
	value, ok := v.byName[name]
	if !ok && !v.used[name] {
		v.missing = append(v.missing, name)
	}
	v.used[name] = true
	return value
}

func (v *values) missingError() error {
	if len(v.missing) == 0 {
		return nil
	}
	return MissingError(v.missing)
}

// MissingError has the placeholders that have no value.
type MissingError []string

func (e MissingError) Error() string {
	return fmt.Sprintf(`no value for {{%s}}; give each as an argument (--arg %s=VALUE), or write \{{ for plain text`,
		strings.Join(e, "}}, {{"), e[0])
}

// nameLen returns the length of the name that text starts with. Placeholders
// and shell variables have the same names.
func nameLen(text string) int {
	for i := range len(text) {
		c := text[i]
		letter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return i
		}
	}
	return len(text)
}

func isName(text string) bool {
	return text != "" && nameLen(text) == len(text)
}
