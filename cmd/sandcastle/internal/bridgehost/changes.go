package bridgehost

import (
	"cmp"
	"fmt"
	"maps"
	"mime"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/internal/capped"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	maxSurveyBytes = 32 << 20
	maxChanges     = 10_000
)

// surveyScript prints "SIZE STAMP ./PATH" for each file. A name with a line end could pass for two.
const surveyScript = `[ -d "$1" ] || exit 0
find "$1" \( -name .git -o -name '*
*' \) -prune -o -type f -exec stat -c '%s %i %z %n' {} + 2>/dev/null; command -v stat >/dev/null`

// survey has each file's size and stamp, by its path.
type survey map[string]string

// watch notes the files that a run asks about, and returns what reports the changes since.
func (s *stream) watch(p bridge.NewRun) (report func()) {
	a, artifacts := s.attachment, path.Clean(p.Artifacts)
	folder := artifacts
	if p.Watch {
		folder = "."
	} else if p.Artifacts == "" {
		return func() {}
	}
	before, beforeErr := a.survey(folder)
	return func() {
		after, err := a.survey(folder)
		changed := changes(before, after)
		if err = cmp.Or(beforeErr, err); err != nil {
			a.notify(fmt.Sprintf("the files that the run %s changed are not reported: %v", s.id, err))
			return
		} else if len(changed) > maxChanges {
			a.notify(fmt.Sprintf("the run %s changed %d files, and only %d are reported", s.id, len(changed), maxChanges))
			changed = changed[:maxChanges]
		}
		for _, name := range changed {
			event := bridge.Event{Kind: bridge.EventFile, RunID: s.id, Path: name, Change: deleted}
			size, _, exists := strings.Cut(after[name], " ")
			if bytes, _ := strconv.ParseInt(size, 10, 64); exists {
				event.Change, event.Size = written, &bytes
			}
			if p.Watch {
				a.emit(event)
			}
			if exists && p.Artifacts != "" && (artifacts == "." || strings.HasPrefix(name, artifacts+"/")) {
				event.Kind, event.Change, event.MediaType = bridge.EventArtifact, "", cmp.Or(mime.TypeByExtension(path.Ext(name)), "application/octet-stream")
				a.emit(event)
			}
		}
	}
}

func changes(before, after survey) []string {
	all := survey{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	maps.DeleteFunc(all, func(name, _ string) bool { return before[name] == after[name] })
	return slices.Sorted(maps.Keys(all))
}

func (a *attachment) survey(folder string) (survey, error) {
	var list strings.Builder
	out := capped.Writer{To: &list, Limit: maxSurveyBytes, Err: fmt.Errorf("their list is above %d MiB", maxSurveyBytes>>20)}
	exit, err := a.box.Exec(a.alive, sdk.Command{Argv: []string{"sh", "-c", surveyScript, "sh", "./" + folder}, Stdout: &out})
	if err != nil {
		return nil, err
	} else if exit.Code != 0 {
		return nil, fmt.Errorf("the sandbox needs find and stat (exit code %d)", exit.Code)
	}
	found := survey{}
	for line := range strings.SplitSeq(list.String(), "\n") {
		if stamp, name, ok := strings.Cut(line, " ./"); ok {
			found[path.Clean(name)] = stamp
		}
	}
	return found, nil
}
