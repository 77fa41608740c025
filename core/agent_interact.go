package core

import (
	"context"
	"fmt"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/terminal"
)

// bestShell is the user's own where there is no sandbox, since only then is SHELL
// theirs. It is not a login shell, which would replace the image's PATH.
const bestShell = `for shell in "$SHELL" bash; do command -v "$shell" >/dev/null && exec "$shell"; done; exec sh`

const exitNotFound = 127

// interact gives the user's terminal to the agent's own interface, or to a shell.
func (a *agent) interact(ctx context.Context) error {
	r := a.request
	if r.chats() {
		return a.chat(ctx)
	}
	prompt, err := a.nextIteration(ctx)
	if err != nil {
		return err
	}
	command := shellScript(bestShell)
	if r.purpose == toInteract {
		interaction, err := r.agent.Interact(ctx, r.agent.options.JSON, a.situation(), prompt)
		if err != nil {
			return fmt.Errorf("the agent %s: %w", r.agent.Name(), err)
		}
		command, a.iteration().SessionID = interaction.GetCommand(), interaction.GetSessionId()
	}

	a.log.phase(event.PhaseTerminal, "")
	exit, err := terminal.Of(r.Terminal).Run(ctx, command, a.exec)
	if err == nil {
		a.log.result.ExitCode = new(int(exit.GetCode()))
		err = a.judge(int(exit.GetCode()))
	}
	// Someone who leaves before the first message leaves no session either.
	return also(err, a.collect(ctx, false))
}

func (a *agent) judge(exitCode int) error {
	provider := a.request.agent
	if exitCode == 0 || a.request.purpose == toShell {
		return nil
	}
	message := fmt.Sprintf("it exited with code %d", exitCode)
	if traits := provider.Description.GetAgent(); exitCode == exitNotFound && traits.GetProgram() != "" {
		message = fmt.Sprintf("%s is not on the sandbox's PATH; install it with `%s`", traits.GetProgram(), traits.GetInstall())
	}
	return &AgentError{Agent: provider.Name(), Message: message}
}
