package codex

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// A session is a file, its rollout. A fork's rollout has no history, but points to
// a byte of its parent's. So what is moved is the rollout and then those of its
// ancestors, unchanged, with the line "parent" between them. An archive would let
// an agent choose where its members go.
const rollouts = `
export LC_ALL=C
sessions=${CODEX_HOME:-$1/.codex}/sessions id=$2 depth=0
# find_rollout sets $file to that of $id.
find_rollout() {
	depth=$((depth + 1))
	[ "$depth" -le 256 ] || { echo "the session has more than 256 ancestors" >&2; exit 1; }
	for file in "$sessions"/*/*/*/rollout-*-"$id".jsonl; do
		[ ! -f "$file" ] || return 0
	done
	return 1
}
# meta FILE PATTERN prints the first match in a rollout's first line.
meta() { head -n 1 "$1" | grep -ao "$2" | head -n 1; }
# step_back sets $id to the parent of $file, and $end to the size that it had.
step_back() {
	base=$(meta "$file" '"history_base":{[^}]*')
	id=$(printf %s "$base" | sed -n 's/.*"thread_id":"\([0-9a-f-]*\)".*/\1/p')
	end=$(printf %s "$base" | sed -n 's/.*"end_byte_offset":\([0-9]*\).*/\1/p')
	[ -n "$id" ]
}
`

const exportSession = rollouts + `
while :; do
	find_rollout || { echo "Codex has no session $id" >&2; exit 1; }
	cat "$file"
	step_back || break
	[ -z "$(tail -c 1 "$file")" ] || echo
	echo parent
done`

// Rollouts only grow, so one that is there and no shorter is left alone.
const importSession = rollouts + `
umask 077
mkdir -p "$sessions"
work=$(mktemp -d "$sessions/.import.XXXXXX")
trap 'rm -rf "$work"' EXIT
cat >"$work/rest"
while [ -s "$work/rest" ]; do
	sed '/^parent$/,$d' "$work/rest" >"$work/one"
	sed '1,/^parent$/d' "$work/rest" >"$work/next"
	mv "$work/next" "$work/rest"
	time=$(meta "$work/one" '"timestamp":"[0-9-]\{10\}T[0-9:]\{8\}' | cut -d '"' -f 4 | tr : -)
	[ -n "$time" ] && [ -n "$id" ] && [ -n "$(meta "$work/one" "\"id\":\"$id\"")" ] ||
		{ echo "this is not the Codex session $2" >&2; exit 1; }
	find_rollout || file=$sessions/$(echo "${time%T*}" | tr - /)/rollout-$time-$id.jsonl
	if [ ! -f "$file" ] || [ "$(wc -c <"$file")" -lt "$(wc -c <"$work/one")" ]; then
		mkdir -p "${file%/*}"
		mv -f "$work/one" "$file"
	fi
	step_back || :
done`

// A fork that has spent nothing yet has the total that its parent had.
const lastTotal = rollouts + `
end=
while find_rollout; do
	total=$(head -c "${end:-$(wc -c <"$file")}" "$file" | grep -ao '"total_token_usage":{[^}]*}' | tail -n 1)
	[ -z "$total" ] && step_back || break
done
echo "{${total-}}"`

var sessions = cliagent.SessionFiles{
	Export: exportSession,
	Import: importSession,
	Glob:   func(id string) string { return "sessions/*/*/*/rollout-*-" + id + ".jsonl" },
	// No one file holds a fork.
	Holds: func(meta, _ string) bool { return !strings.Contains(meta, `"history_base":{`) },
}

func locateSession(_ context.Context, config sdk.Config[Options], situation sdk.Situation, id string) (sdk.SessionLocation, error) {
	return sessions.Locate(hostFolder(config.HostEnv), situation.Home, id), nil
}

// sessionTokens is all that a session has spent, its ancestors included.
func sessionTokens(ctx context.Context, iteration *sdk.Iteration, id string) (tokens, error) {
	var record struct {
		Total tokens `json:"total_token_usage"`
	}
	out, err := cliagent.Output(ctx, iteration, "reading the session's tokens", cliagent.Shell(lastTotal, iteration.Home, id))
	_ = json.Unmarshal([]byte(out), &record) // Without a record, the CLI starts from nothing too.
	return record.Total, err
}
