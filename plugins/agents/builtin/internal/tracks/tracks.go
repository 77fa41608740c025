// Package tracks offers a model packs of instructions, which cost it a line each
// until it loads one.
package tracks

import (
	"context"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/packs"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

// ToolName is that of the one tool.
const ToolName = "load_track"

// Files are where tracks are.
var Files = packs.Kind{Glob: "tracks/*/TRACK.md"}

type loadInput struct {
	Name string `json:"name" jsonschema:"the track's name"`
}

// Tools returns load_track, whose description lists the tracks, if there are any.
func Tools(all []packs.Pack) []tools.Tool {
	if len(all) == 0 {
		return nil
	}
	description := "Load a track: the user's or the project's instructions for a kind of work. Load each that fits the task before you begin, and follow it. The tracks:"
	tool := tools.New(ToolName, description+packs.Menu(all), func(_ context.Context, in loadInput) (string, error) {
		track, err := packs.Find(all, "track", in.Name)
		if err != nil || track.Folder == "" {
			return track.Body, err
		}
		return track.Body + "\n\n[this track's files are in " + track.Folder + "]", nil
	})
	tool.Parallel = true
	return []tools.Tool{tool}
}
