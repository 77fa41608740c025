package opencode

import (
	"context"
	"fmt"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/vendors"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func interact(_ context.Context, config sdk.Config[Options], situation sdk.Situation, prompt string) (sdk.Interaction, error) {
	model := vendors.Model(config.Options.Model)
	argv := append([]string{program, "--model", model}, sessionFlags(situation)...)
	env := environment(situation)
	if situation.Unconfined {
		// Even without --auto, its default is to edit and run commands unasked.
		env = append(env, `OPENCODE_PERMISSION={"bash":"ask","edit":"ask"}`)
	} else {
		argv = append(argv, "--auto")
	}
	if effort := config.Options.Effort; effort != "" {
		// The interface has no flag for it. Both values are printable ASCII, so %q is JSON.
		env = append(env, fmt.Sprintf(`OPENCODE_CONFIG_CONTENT={"agent":{"build":{"model":%q,"variant":%q}}}`, model, effort))
	}
	if prompt != "" {
		// It is typed into the input box, where a last word that starts with @ or /
		// would open a list of completions and never be sent.
		argv = append(argv, "--prompt="+prompt+" ")
		if situation.Resume != "" {
			// The full interface sends a first prompt only to a new session.
			argv = append(argv, "--mini")
		}
	}
	interaction := sdk.Interaction{Command: sdk.Command{Argv: argv, Env: env}}
	if !situation.Fork {
		interaction.SessionID = situation.Resume
	}
	return interaction, nil
}
