package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/sandcastle-go/sandcastle/internal/clocktime"
)

// textOf is empty for a flag that the command does not have.
func textOf(set *pflag.FlagSet, name string) string {
	if flag := set.Lookup(name); flag != nil {
		return flag.Value.String()
	}
	return ""
}

// listOf has the values of a flag that may be repeated.
func listOf(set *pflag.FlagSet, name string) []string {
	if flag := set.Lookup(name); flag != nil {
		return flag.Value.(pflag.SliceValue).GetSlice()
	}
	return nil
}

// pairsOf reads a flag that is repeated with KEY=VALUE. The map is never nil.
func pairsOf(set *pflag.FlagSet, name string) (map[string]string, error) {
	pairs := map[string]string{}
	return pairs, blame(name, addPairs(&pairs, listOf(set, name)))
}

// agentOptionsOf reads --agent-opt and --model, or their twins that have a prefix.
func agentOptionsOf(set *pflag.FlagSet, prefix string) (map[string]string, error) {
	options, err := pairsOf(set, prefix+"agent-opt")
	if model := textOf(set, prefix+"model"); model != "" {
		options["model"] = model
	}
	return options, err
}

// blame makes a refusal of an error that is worded to follow a flag's name.
func blame(flag string, err error) error {
	if err == nil {
		return nil
	}
	return refuse(fmt.Errorf("--%s %w", flag, err))
}

// addPairs quotes no value in its error, since one may be a secret.
func addPairs(to *map[string]string, pairs []string) error {
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return errors.New("takes KEY=VALUE")
		}
		if *to == nil {
			*to = map[string]string{}
		}
		(*to)[key] = value
	}
	return nil
}

// addEnv is addPairs, where a KEY alone has the user's own value.
func addEnv(to *map[string]string, pairs []string) error {
	for _, pair := range pairs {
		if value, set := os.LookupEnv(pair); set {
			pair += "=" + value
		}
		if addPairs(to, []string{pair}) != nil {
			return errors.New("takes KEY=VALUE, or the name of a variable that is set")
		}
	}
	return nil
}

func checkAboveZero[N int64 | float64](limit N) error {
	if limit > 0 {
		return nil
	}
	return errors.New("must be above zero: for no limit, leave it out")
}

func checkAtLeastOne(n int) error {
	if n < 1 {
		return errors.New("must be at least 1")
	}
	return nil
}

// lengthValue is a length of time, with its unit.
type lengthValue struct {
	length *time.Duration
	// mayBeZero is set where that does not stand for the default.
	mayBeZero bool
}

func (lengthValue) Type() string { return "TIME" }

// String is empty for zero, so that the help shows no default.
func (v lengthValue) String() string {
	if *v.length == 0 {
		return ""
	}
	return v.length.String()
}

func (v lengthValue) Set(text string) error {
	length, ok := clocktime.ParseLength(text)
	switch {
	case !ok && v.mayBeZero:
		return errors.New("give 0, or a time with its unit, such as 90s, 12h or 7d")
	case !ok, length == 0 && !v.mayBeZero:
		return errors.New("give a time above zero with its unit, such as 90s, 12h or 7d")
	}
	*v.length = length
	return nil
}
