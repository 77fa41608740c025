package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// forOnce are the flags of a `work` that a retry does not inherit.
var forOnce = []string{"directory", "jobs", "detach", "json", "notify", "until", "trust"}

// displaces has the inherited flags that cannot go with a flag of the retry's own.
var displaces = map[string][]string{
	"check": {"no-check"}, "no-check": {"check", "check-retries"}, "push": {"pr"}, "pr": {"push"},
	"agent": {"model", "agent-opt"}, "sandbox": {"sandbox-opt"}, "review-agent": {"review-model", "review-agent-opt"},
}

// bequeathed lists as NAME=VALUE the flags that a retry inherits. Of a pair whose value may be
// a secret, it has only the key.
func bequeathed(set *pflag.FlagSet) (flags []string) {
	set.Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if mayBeSecret(flag.Name, value) {
				value, _, _ = strings.Cut(value, "=")
			}
			if !slices.Contains(forOnce, flag.Name) {
				flags = append(flags, flag.Name+"="+value)
			}
		}
	})
	return flags
}

func mayBeSecret(flag, pair string) bool {
	return flag == "env" || strings.HasSuffix(flag, "-opt") && strings.HasPrefix(pair, "env")
}

// lastFlags are those that the latest work has bequeathed, if there has been one.
func (a *app) lastFlags(ctx context.Context) ([]string, error) {
	last, err := core.LoadWork(ctx, a.dir, "")
	if errors.Is(err, core.ErrNoWork) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return last.Flags, nil
}

// inherit lays flags beneath those that were given, or else a retry would go to another
// branch, or past the check.
func (a *app) inherit(set *pflag.FlagSet, flags []string) error {
	displaced, own := map[string]bool{}, map[string][]string{}
	set.Visit(func(flag *pflag.Flag) {
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			own[flag.Name] = list.GetSlice()
		} else {
			displaced[flag.Name] = true
		}
		for _, other := range displaces[flag.Name] {
			displaced[other] = displaced[other] || !slices.Contains(flags, flag.Name+"="+flag.Value.String())
		}
	})
	var shown []string
	for _, entry := range flags {
		name, value, _ := strings.Cut(entry, "=")
		key, _, _ := strings.Cut(value, "=")
		if displaced[name] || slices.ContainsFunc(own[name], func(pair string) bool { return pair == key || strings.HasPrefix(pair, key+"=") }) {
			continue
		}
		if _, passed := os.LookupEnv(value); mayBeSecret(name, value) && (name != "env" || !passed) {
			return refuse(fmt.Errorf("the last work had --%s %s=…, whose value is not stored: give that again, or pass --no-inherit", name, value))
		}
		if err := set.Set(name, value); err != nil {
			return refuse(fmt.Errorf("the last work's --%s: %w; pass --no-inherit", name, err))
		}
		shown = append(shown, "--"+printable.Line(entry, 60))
	}
	if len(shown) > 0 {
		fmt.Fprintln(a.streams.Err, "With the last work's", strings.Join(shown, " "))
	}
	return nil
}
