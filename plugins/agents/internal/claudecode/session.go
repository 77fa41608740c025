package claudecode

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"unicode/utf16"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// maxFolder is the length at which the CLI cuts a project's name short.
const maxFolder = 200

// findSession sets $file. The CLI looks in the workspace's folder first, and then
// in all others, and goes on in the file that it finds.
const findSession = `
projects=${CLAUDE_CONFIG_DIR:-$1/.claude}/projects
for file in "$projects/$2/$3.jsonl" "$projects"/*/"$3.jsonl" "$projects/$2/$3.jsonl"; do
	[ ! -f "$file" ] || break
done
`

const (
	exportSession = findSession + `cat "$file"`
	importSession = findSession + `
umask 077
mkdir -p "${file%/*}"
cat >"$file.new"
mv -f "$file.new" "$file"`
	lastTotals = findSession + `LC_ALL=C grep -as '^{"type":"cost-state"' "$file" | tail -n 1`
)

func sessionScript(script string, situation sdk.Situation, id string) sdk.Command {
	return cliagent.Shell(script, situation.Home, projectFolder(situation.Workspace), id)
}

func locateSession(_ context.Context, config sdk.Config[Options], situation sdk.Situation, id string) (sdk.SessionLocation, error) {
	return sdk.SessionLocation{
		Export:   sessionScript(exportSession, situation, id),
		Import:   sessionScript(importSession, situation, id),
		HostPath: hostPath(config, id),
	}, nil
}

// hostPath is the session's file if the host has one, as from a subfolder of the
// checkout, and otherwise its place among the checkout's own sessions.
func hostPath(config sdk.Config[Options], id string) string {
	folder := hostFolder(config.HostEnv)
	if folder == "" {
		return ""
	}
	in := func(project string) string { return filepath.Join(folder, "projects", project, id+".jsonl") }
	var own string
	if config.Repository != "" {
		checkout, err := filepath.EvalSymlinks(config.Repository)
		if err != nil {
			checkout = config.Repository
		}
		own = in(projectFolder(checkout))
		if _, err := os.Stat(own); err == nil {
			return own
		}
	}
	projects, _ := os.ReadDir(filepath.Join(folder, "projects")) // There may be none yet.
	for _, project := range projects {
		if _, err := os.Stat(in(project.Name())); err == nil {
			return in(project.Name())
		}
	}
	return own
}

// projectFolder is the CLI's name for a working directory. It comes from
// JavaScript, so it counts and hashes UTF-16 units.
func projectFolder(dir string) string {
	var name []byte
	var hash int32
	for _, unit := range utf16.Encode([]rune(dir)) {
		hash = 31*hash + int32(unit)
		if letter := unit | 0x20; (letter < 'a' || letter > 'z') && (unit < '0' || unit > '9') {
			unit = '-'
		}
		name = append(name, byte(unit))
	}
	if len(name) <= maxFolder {
		return string(name)
	}
	return string(name[:maxFolder]) + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}

// totals is a session's record of its spending, which the CLI goes on from.
type totals struct {
	CostUSD    float64         `json:"totalCostUSD"`
	ModelUsage json.RawMessage `json:"modelUsage"`
}

func earlierTotals(ctx context.Context, iteration *sdk.Iteration) (totals, error) {
	var earlier totals
	if iteration.Resume == "" {
		return earlier, nil
	}
	record, err := cliagent.Output(ctx, iteration, "reading the session's cost", sessionScript(lastTotals, iteration.Situation, iteration.Resume))
	_ = json.Unmarshal([]byte(record), &earlier) // Without a record, the CLI starts from nothing too.
	return earlier, err
}
