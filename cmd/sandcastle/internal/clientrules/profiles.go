package clientrules

import "github.com/sandcastle-go/sandcastle/core"

// Profile is what a client needs to choose one. It has no option's value, which may be a secret.
type Profile struct {
	Name        string           `json:"name"`
	Agent       string           `json:"agent,omitempty"`
	Sandbox     string           `json:"sandbox,omitempty"`
	NetworkMode core.NetworkMode `json:"networkMode,omitempty"`
	Strategy    core.Strategy    `json:"strategy"`
	HasCheck    bool             `json:"hasCheck"`
	HasPrompt   bool             `json:"hasPrompt"`
}

// Profiles start with the config itself, which has no name.
func Profiles(config *core.Config) (profiles []Profile, _ error) {
	for _, name := range append([]string{""}, config.Profiles()...) {
		o, err := config.Options(name)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, Profile{
			Name: name, Agent: o.Agent.Name, Sandbox: o.Sandbox.Name, NetworkMode: o.NetworkMode,
			Strategy: strategyOf(o), HasCheck: o.Check != "", HasPrompt: o.Prompt != "" || o.PromptFile != "",
		})
	}
	return profiles, nil
}

// strategyOf is core's choice, but never leaves it to the sandbox, which may work in the user's own folder.
func strategyOf(o core.RunOptions) core.Strategy {
	switch {
	case o.Strategy != "":
		return o.Strategy
	case o.Branch == "" && (o.Check != "" || o.Resolve || o.Into != ""):
		return core.StrategyMergeToHead
	}
	return core.StrategyBranch
}
