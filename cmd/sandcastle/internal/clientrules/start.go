// Package clientrules says what a client of `serve` or `mcp` may know and ask.
package clientrules

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// StartRequest is all that a client can say about a run. Nothing in it names a thing of the
// host's, or loosens what the profile has set.
type StartRequest struct {
	Prompt        *string       `json:"prompt"`
	Profile       string        `json:"profile"`
	Name          string        `json:"name"`
	Strategy      core.Strategy `json:"strategy"`
	Branch        string        `json:"branch"`
	BaseBranch    string        `json:"baseBranch"`
	Into          string        `json:"into"`
	MaxIterations *int          `json:"maxIterations"`
	MaxCost       *float64      `json:"maxCost"`
	MaxTokens     *int64        `json:"maxTokens"`
}

// MalformedError is a request that is wrong whatever its profile allows.
type MalformedError string

func (e MalformedError) Error() string { return string(e) }

// Options are the profile's, with the request laid over them.
func (q StartRequest) Options(config *core.Config) (core.RunOptions, error) {
	options, err := config.Options(q.Profile)
	if err == nil {
		err = q.layOver(&options)
	}
	return options, err
}

func (q StartRequest) layOver(o *core.RunOptions) error {
	switch {
	case q.Strategy != "" && q.Strategy != core.StrategyBranch && q.Strategy != core.StrategyMergeToHead:
		return MalformedError(fmt.Sprintf("strategy is %.40q: a client may ask for branch or merge-to-head", q.Strategy))
	case q.Prompt == nil && o.Prompt == "" && o.PromptFile == "", q.Prompt != nil && strings.TrimSpace(*q.Prompt) == "":
		return MalformedError("there is no prompt: say in `prompt` what the agent is to do")
	case q.Prompt != nil:
		o.Prompt, o.PromptFile, o.Args = *q.Prompt, "", nil
	}
	o.Name = cmp.Or(q.Name, o.Name)
	q.chooseBranches(o)
	return cmp.Or(
		limit(&o.MaxIterations, "maxIterations", q.MaxIterations, 0),
		limit(&o.MaxCost, "maxCost", q.MaxCost, o.MaxCost),
		limit(&o.MaxTokens, "maxTokens", q.MaxTokens, o.MaxTokens))
}

// chooseBranches has the client's choice replace the profile's other way of saying the same.
func (q StartRequest) chooseBranches(o *core.RunOptions) {
	switch {
	case q.Strategy == core.StrategyMergeToHead:
		o.Strategy, o.Branch, o.BaseBranch = q.Strategy, "", ""
	case q.Strategy == core.StrategyBranch || q.Branch != "":
		o.Strategy = core.StrategyBranch
	}
	o.Branch, o.BaseBranch, o.Into = cmp.Or(q.Branch, o.Branch), cmp.Or(q.BaseBranch, o.BaseBranch), cmp.Or(q.Into, o.Into)
	if o.Strategy = strategyOf(*o); o.Strategy == core.StrategyBranch && o.Branch == "" {
		o.Branch = "sandcastle/run-" + strings.ToLower(rand.Text()[:8])
	}
}

// limit sets an option to what was asked, if anything was. A ceiling of 0 is none.
func limit[N int | int64 | float64](option *N, field string, asked *N, ceiling N) error {
	switch {
	case asked == nil:
	case *asked <= 0:
		return MalformedError(field + " must be above zero")
	case ceiling > 0 && *asked > ceiling:
		return refusal.Errorf("%s is above the profile's limit of %v: ask for less, or choose another profile", field, ceiling)
	default:
		*option = *asked
	}
	return nil
}
