package cli

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/sandcastle-go/sandcastle/core"
)

// runFlags are those of the table that one command has.
type runFlags struct {
	set     *pflag.FlagSet
	changes map[string]change
}

// change lays a flag's value over the options. Its error is worded to follow the flag's name.
type change func(*runOptions) error

// definer adds a flag of some type to a set.
type definer func(set *pflag.FlagSet, name, usage string) change

// takeFlags adds those that have these names.
func takeFlags(set *pflag.FlagSet, names ...string) runFlags {
	return takeFlagsIf(set, func(f runFlag) bool { return slices.Contains(names, f.name) })
}

// takeFlagsFor adds those that apply to a command. One at a terminal takes a run's whole
// command line, and so does a work, so that core can say why it refuses a part.
func takeFlagsFor(set *pflag.FlagSet, p purpose) runFlags {
	flags := takeFlagsIf(set, func(f runFlag) bool { return p&(f.appliesTo|atTerminal|toWork) != 0 })
	for _, f := range runFlagTable {
		if flag := set.Lookup(f.name); flag != nil {
			flag.Hidden = p&f.appliesTo == 0
		}
	}
	return flags
}

func takeFlagsIf(set *pflag.FlagSet, wanted func(runFlag) bool) runFlags {
	flags := runFlags{set: set, changes: map[string]change{}}
	set.SortFlags = false
	for _, f := range runFlagTable {
		if wanted(f) {
			flags.changes[f.name] = f.define(set, f.name, f.usage)
		}
	}
	return flags
}

// reword gives flags the help that fits one command.
func (f runFlags) reword(usages map[string]string) {
	for name, usage := range usages {
		f.set.Lookup(name).Usage = usage
	}
}

func (f runFlags) profile() string { return textOf(f.set, "profile") }

// configured returns the config's options, under the profile that the flags choose.
func (f runFlags) configured(dir string) (runOptions, error) {
	config, err := core.LoadConfig(dir)
	if err != nil {
		return runOptions{}, err
	}
	return config.Options(f.profile())
}

// lay changes options as the flags that were given say.
func (f runFlags) lay(o *runOptions) (err error) {
	f.set.Visit(func(flag *pflag.Flag) {
		if change := f.changes[flag.Name]; change != nil && err == nil {
			err = blame(flag.Name, change(o))
		}
	})
	if textOf(f.set, "no-check") == "true" {
		if o.Check = ""; f.set.Changed("check") {
			return refuse(errors.New("there is both --check and --no-check: give only one"))
		}
	}
	return cmp.Or(err, f.chooseProviders(o))
}

func (f runFlags) chooseProviders(o *runOptions) error {
	agent, agentErr := agentOptionsOf(f.set, "")
	sandbox, sandboxErr := pairsOf(f.set, "sandbox-opt")
	if err := cmp.Or(agentErr, sandboxErr); err != nil {
		return err
	}
	if err := cmp.Or(o.OverrideAgent(core.NamedAgent(textOf(f.set, "agent"), agent)), o.OverrideSandbox(core.NamedSandbox(textOf(f.set, "sandbox"), sandbox))); err != nil {
		return refuse(err)
	}
	return nil
}

func changeBy[T any](value *T, apply func(*runOptions, T) error) change {
	if apply == nil {
		return nil
	}
	return func(o *runOptions) error { return apply(o, *value) }
}

func setting[T any](field func(*runOptions) *T) func(*runOptions, T) error {
	if field == nil {
		return nil
	}
	return func(o *runOptions, value T) error {
		*field(o) = value
		return nil
	}
}

func text(field func(*runOptions) *string) definer { return parsed(setting(field)) }

func parsed(apply func(*runOptions, string) error) definer {
	return func(set *pflag.FlagSet, name, usage string) change {
		return changeBy(set.String(name, "", usage), apply)
	}
}

// list makes an array flag, which unlike a slice flag is never split at commas.
func list(apply func(*runOptions, []string) error) definer {
	return func(set *pflag.FlagSet, name, usage string) change {
		return changeBy(set.StringArray(name, nil, usage+"; may be repeated"), apply)
	}
}

func number(apply func(*runOptions, int) error) definer {
	return func(set *pflag.FlagSet, name, usage string) change { return changeBy(set.Int(name, 0, usage), apply) }
}

func tokens(apply func(*runOptions, int64) error) definer {
	return func(set *pflag.FlagSet, name, usage string) change { return changeBy(set.Int64(name, 0, usage), apply) }
}

func dollars(apply func(*runOptions, float64) error) definer {
	return func(set *pflag.FlagSet, name, usage string) change {
		return changeBy(set.Float64(name, 0, usage), apply)
	}
}

func length(field func(*runOptions) *time.Duration) definer {
	return func(set *pflag.FlagSet, name, usage string) change {
		value := lengthValue{length: new(time.Duration)}
		set.Var(value, name, usage)
		return changeBy(value.length, setting(field))
	}
}

func onOff(usual bool, apply func(*runOptions, bool)) definer {
	return func(set *pflag.FlagSet, name, usage string) change {
		on := set.Bool(name, usual, usage)
		if apply == nil {
			return nil
		}
		return func(o *runOptions) error {
			apply(o, *on)
			return nil
		}
	}
}
