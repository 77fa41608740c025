package claudecode

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/google/uuid"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	answersFile = ".claude/sandcastle-answers.json"
	// keyEnd is how much of a key the CLI keeps, to know that it was approved.
	keyEnd = 20
)

// addAnswers joins the answers to the CLI's state, and starts it. That file may
// hold an image's or a hook's MCP servers, so it is not replaced. Of two members
// with one name the later counts, which is the state's own.
const addAnswers = `
answers=$1 state=${CLAUDE_CONFIG_DIR:-$2}/.claude.json
shift 2
umask=$(umask)
umask 077
if grep -qs '"' "$state"; then
	joined=$(sed 's/}$/,/' "$answers" && sed '1s/^{//' "$state")
else
	joined=$(cat "$answers")
fi
printf '%s\n' "$joined" >"$state" || :
umask "$umask"
exec "$@"`

func interact(_ context.Context, config sdk.Config[Options], situation sdk.Situation, prompt string) (sdk.Interaction, error) {
	cmd, id := command(config.Options, situation), situation.Resume
	if id == "" || situation.Fork {
		id = uuid.NewString()
		cmd.Argv = append(cmd.Argv, "--session-id", id)
	}
	if !situation.Unconfined {
		cmd.Argv = append(cmd.Argv, "--settings", `{"skipDangerousModePermissionPrompt":true}`)
		cmd.Argv = append(cliagent.Shell(addAnswers, path.Join(situation.Home, answersFile), situation.Home).Argv, cmd.Argv...)
	}
	cmd.Argv = append(cmd.Argv, cliagent.PromptArguments(prompt)...)
	return sdk.Interaction{Command: cmd, SessionID: id}, nil
}

// dialogAnswers is the state of a CLI that has been through its first-run dialogs.
func dialogAnswers(situation sdk.Situation) sdk.HomeFile {
	key := strings.TrimSpace(situation.Env[apiKey])
	return sdk.HomeFile{Path: answersFile, Temporary: true, Content: fmt.Appendf(nil,
		`{"hasCompletedOnboarding":true,"projects":{%s:{"hasTrustDialogAccepted":true}},"customApiKeyResponses":{"approved":[%s]}}`,
		cliagent.Quote(situation.Workspace), cliagent.Quote(key[max(0, len(key)-keyEnd):]))}
}
