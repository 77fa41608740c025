package opencode

import (
	"context"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Sessions are rows of a database, so only the CLI can move them. Both ways go
// through a file: it imports nothing else, and can exit before a pipe has drained.
const (
	scratchFile  = `file=$(mktemp); trap 'rm -f "$file"' EXIT; `
	exportScript = scratchFile + `opencode export "$1" >"$file"; cat "$file"`
	// Importing also ties the session to this workspace, even one that is there
	// already. Resumed from any other, it would work in the old one and then hang.
	importScript = scratchFile + `cat >"$file"; opencode import "$file"`
)

func locateSession(_ context.Context, _ sdk.Config[Options], situation sdk.Situation, id string) (sdk.SessionLocation, error) {
	location := sdk.SessionLocation{Export: cliagent.Shell(exportScript, id), Import: cliagent.Shell(importScript)}
	env := append(environment(situation), "OPENCODE_DISABLE_MODELS_FETCH=1")
	location.Export.Env, location.Import.Env = env, env
	return location, nil
}

func sessionFlags(situation sdk.Situation) []string {
	switch {
	case situation.Resume == "":
		return nil
	case situation.Fork:
		return []string{"--session", situation.Resume, "--fork"}
	}
	return []string{"--session", situation.Resume}
}
