package core

import (
	"errors"
	"math"

	"github.com/sandcastle-go/sandcastle/core/internal/allowance"
)

// Limit is a limit that has been reached, with its setting as the flag would take it:
//
//	struct {
//		Name    LimitName `json:"name"`
//		Setting string    `json:"setting"`
//	}
type Limit = allowance.Limit

// LimitError is a run that a limit has stopped. All of the run's work is kept.
//
//	struct {
//		Limit
//		Reason string
//	}
type LimitError = allowance.Error

// LimitName is a string with a limit's flag, without the dashes, such as "max-cost".
type LimitName = allowance.Name

// The limits.
const (
	LimitMaxCost      LimitName = allowance.MaxCost
	LimitMaxTokens    LimitName = allowance.MaxTokens
	LimitTimeout      LimitName = allowance.Timeout
	LimitUntil        LimitName = allowance.Until
	LimitMaxUnchanged LimitName = allowance.MaxUnchanged
)

// Price is what a million tokens of each kind cost, in US dollars.
type Price struct{ Input, Output, CacheRead, CacheWrite float64 }

func (o RunOptions) limits() allowance.Limits {
	return allowance.Limits{MaxCost: o.MaxCost, MaxTokens: o.MaxTokens, Timeout: o.Timeout, Until: o.Until}
}

func (o RunOptions) validateLimits() error {
	switch p := o.Price; {
	case !isAmount(o.MaxCost):
		return errors.New("max-cost must be a number of dollars above zero, such as 2.50")
	case o.MaxTokens < 0:
		return errors.New("max-tokens must be above zero")
	case o.Timeout < 0:
		return errors.New("a timeout cannot be negative")
	case o.MaxUnchanged != nil && *o.MaxUnchanged < 0:
		return errors.New("max-unchanged must be a number of iterations, or 0 for no limit")
	case !isAmount(p.Input) || !isAmount(p.Output) || !isAmount(p.CacheRead) || !isAmount(p.CacheWrite):
		return errors.New("a price is the dollars that a million tokens cost, and cannot be negative")
	}
	return nil
}

func isAmount(dollars float64) bool { return dollars >= 0 && dollars < math.MaxFloat32 }
