package gemini

import (
	"context"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// The CLI resumes only what is in the folder of its working directory, which is
// the one whose .project_root names that directory. A file's name has only the
// start of its id.
const chats = `
export LC_ALL=C
projects=${GEMINI_CLI_HOME:-$1}/.gemini/tmp root=$(pwd -P)
project=$projects/sandcastle-$(printf %s "$root" | cksum | cut -d ' ' -f 1)
for marker in "$projects"/*/.project_root; do
	if [ -f "$marker" ] && [ "$(cat "$marker")" = "$root" ]; then
		project=${marker%/*}
		break
	fi
done
# find_chat ID sets $file to the session's, or to where it would go.
find_chat() {
	short=$(printf %.8s "$1")
	for file in "$project"/chats/session-*-"$short".jsonl; do
		if [ -f "$file" ] && head -n 1 "$file" | grep -qF "\"sessionId\":\"$1\""; then return 0; fi
	done
	file=$project/chats/session-$(date -u +%Y-%m-%dT%H-%M)-$short.jsonl
	return 1
}
need_chat() { find_chat "$1" || { echo "Gemini CLI has no session $1" >&2; exit 1; }; }
# save_chat ID writes its input as that session.
save_chat() (
	umask 077
	mkdir -p "$project/chats"
	[ -f "$project/.project_root" ] || printf %s "$root" >"$project/.project_root"
	find_chat "$1" || :
	cat >"$file.new"
	mv -f "$file.new" "$file"
)
`

const (
	exportSession = chats + `need_chat "$2"; cat "$file"`
	importSession = chats + `save_chat "$2"`
	// The CLI's own way, --session-file, would not tell the new id on a terminal.
	forkSession = "(" + chats + `need_chat "$2"; sed "s/\"sessionId\":\"$2\"/\"sessionId\":\"$3\"/" "$file" | save_chat "$3")
shift 3
exec "$@"`
)

// fork copies the session to resume under a new id, and then runs whatever is
// appended to its arguments.
func fork(situation sdk.Situation, id string) sdk.Command {
	return cliagent.Shell(forkSession, situation.Home, situation.Resume, id)
}

var sessions = cliagent.SessionFiles{
	Export: exportSession,
	Import: importSession,
	Glob:   func(id string) string { return fmt.Sprintf("tmp/*/chats/session-*-%.8s.jsonl", id) },
	Holds:  func(header, id string) bool { return strings.Contains(header, `"sessionId":"`+id+`"`) },
}

func locateSession(_ context.Context, config sdk.Config[Options], situation sdk.Situation, id string) (sdk.SessionLocation, error) {
	return sessions.Locate(hostFolder(config.HostEnv), situation.Home, id), nil
}
