package pi

import (
	"context"
	"fmt"
	"path"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// In these scripts $1 is the sessionFolder and $2 the session's id.
const (
	exportScript = `
for file in "$1"/*_"$2".jsonl; do
	[ ! -f "$file" ] || exec cat "$file"
done
echo "pi has saved no session $2" >&2
exit 1`

	// pi runs tools in the folder that the first line names, so $3 replaces it. The
	// only field after it is the path of a fork's parent, which is left behind.
	importScript = `
IFS= read -r first || true
case $first in
'{"type":"session",'*',"cwd":'*) ;;
*) echo "what is stored as $2 is not a session of pi" >&2; exit 1 ;;
esac
mkdir -p "$1"
{ printf '%s,"cwd":%s}\n' "${first%%,\"cwd\":*}" "$3"; cat; } >"$1/$2.part"
rm -f "$1"/*_"$2".jsonl
mv "$1/$2.part" "$1/imported_$2.jsonl"`

	startScript = `
mkdir -p "$1"
printf '%s\n' "$3" >"$1/interactive_$2.jsonl"
shift 3
exec "$@"`
)

// sessionFolder is the same for every workspace. pi's own is named after the
// workspace, and it will not resume a session from any other without asking.
func sessionFolder(situation sdk.Situation) string {
	return path.Join(situation.Home, folder, "sessions", "sandcastle")
}

func sessionFlags(situation sdk.Situation) []string {
	flags := []string{"--session-dir", sessionFolder(situation)}
	switch {
	case situation.Resume == "" && situation.Unconfined:
		return nil // The user's own `pi --continue` should find this session.
	case situation.Resume == "":
		return flags
	case situation.Fork:
		return append(flags, "--fork", situation.Resume)
	}
	return append(flags, "--session", situation.Resume)
}

func locateSession(_ context.Context, _ sdk.Config[Options], situation sdk.Situation, id string) (sdk.SessionLocation, error) {
	return sdk.SessionLocation{
		Export: cliagent.Shell(exportScript, sessionFolder(situation), id),
		Import: cliagent.Shell(importScript, sessionFolder(situation), id, cliagent.Quote(situation.Workspace)),
	}, nil
}

// inNewSession runs argv after making the empty session that it resumes. No flag
// chooses a new session's id, and the host needs the id to capture it.
func inNewSession(situation sdk.Situation, argv []string) sdk.Command {
	header := fmt.Sprintf(`{"type":"session","version":3,"id":%s,"timestamp":%s,"cwd":%s}`,
		cliagent.Quote(situation.Resume), cliagent.Quote(time.Now().UTC().Format(time.RFC3339)), cliagent.Quote(situation.Workspace))
	return cliagent.Shell(startScript, append([]string{sessionFolder(situation), situation.Resume, header}, argv...)...)
}
