package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/clocktime"
)

// registerLimits adds the flags that bound what an unattended agent may use.
func (f *runFlags) registerLimits(set *pflag.FlagSet) {
	type options = core.RunOptions
	bind(f, "max-cost", set.Float64("max-cost", 0, "stop when this many US `DOLLARS` are spent"), func(o *options, dollars float64) error {
		o.MaxCost = dollars
		return aboveZero("max-cost", dollars)
	})
	bind(f, "max-tokens", set.Int64("max-tokens", 0, "stop when `N` tokens are used, the cache's included"), func(o *options, n int64) error {
		o.MaxTokens = n
		return aboveZero("max-tokens", float64(n))
	})
	var timeout time.Duration
	set.Var((*timeoutValue)(&timeout), "timeout", "stop after this long, such as 2h")
	bind(f, "timeout", &timeout, to(func(o *options) *time.Duration { return &o.Timeout }))
	bind(f, "until", set.String("until", "", "stop at `TIME`, such as 07:00 or \"2030-01-31 07:00\""), setUntil)
	bind(f, "max-unchanged", set.Int("max-unchanged", 0, "stop after `N` iterations in a row that change nothing; 0 for never (default 5)"), func(o *options, n int) error {
		o.MaxUnchanged = &n
		return nil
	})
	for _, name := range []string{"max-cost", "max-tokens", "timeout", "until"} {
		set.Lookup(name).Hidden = !f.job && !f.merge
	}
	set.Lookup("max-unchanged").Hidden = !f.job
}

func aboveZero(flag string, value float64) error {
	if value > 0 {
		return nil
	}
	return fmt.Errorf("--%s must be above zero: for no limit, leave it out", flag)
}

func setUntil(o *core.RunOptions, text string) (err error) {
	now := time.Now()
	if o.Until, err = clocktime.Parse(text, now); err != nil {
		return fmt.Errorf("--until: %w", err)
	}
	if !o.Until.After(now) {
		return errors.New("--until is in the past: give a time that is still to come")
	}
	return nil
}
