package copilot

import (
	"context"
	"regexp"

	"github.com/google/uuid"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// In these scripts $1 is a session's id. Its events are all that the CLI needs
// of its folder.
const (
	findSession = `
sessions=${COPILOT_HOME:-$HOME/.copilot}/session-state
events=$sessions/$1/events.jsonl
`
	exportScript = findSession + `exec cat "$events"`

	// The CLI writes workspace.yaml afresh, and would go back to the folder that an old one names.
	importScript = findSession + `
mkdir -p "$sessions/$1"
cat >"$events.part"
mv "$events.part" "$events"
rm -f "$sessions/$1/workspace.yaml"`

	// No flag forks a session, so it is copied under the id $2.
	forkScript = findSession + `
mkdir -p "$sessions/$2"
sed "s/$1/$2/g" "$events" >"$sessions/$2/events.jsonl"
shift 2
exec "$@"`
)

// The CLI takes any other id for a name or a prefix, or seeks it on GitHub.
var wholeUUID = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

func locateSession(_ context.Context, _ sdk.Config[Options], _ sdk.Situation, id string) (sdk.SessionLocation, error) {
	if !wholeUUID.MatchString(id) {
		return sdk.SessionLocation{}, sdk.Failf(sdk.FailureInvalid, "%q is not a session of Copilot; give the whole UUID that its run reported", id)
	}
	return sdk.SessionLocation{Export: cliagent.Shell(exportScript, id), Import: cliagent.Shell(importScript, id)}, nil
}

// inSession completes a command line, and gives the id of its session. That is
// chosen here, since the CLI tells it only at the end.
func inSession(situation sdk.Situation, argv []string) (string, sdk.Command) {
	if situation.Resume != "" && !situation.Fork {
		return situation.Resume, sdk.Command{Argv: append(argv, "--resume="+situation.Resume)}
	}
	id := uuid.NewString()
	if situation.Resume == "" {
		return id, sdk.Command{Argv: append(argv, "--session-id="+id)}
	}
	return id, cliagent.Shell(forkScript, append(append([]string{situation.Resume, id}, argv...), "--resume="+id)...)
}
