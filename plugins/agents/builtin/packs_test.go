package builtin_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

const putTrack = `put() { mkdir -p "$1/tracks/$2"; printf -- "$3" >"$1/tracks/$2/TRACK.md"; }; `

func TestTracksAreLoadedOnDemand(t *testing.T) {
	onEachStage(t, func(t *testing.T, s *stage) {
		if s.rig.Model.Protocol == builtin.OpenAI {
			s.UseBusyBox()
		}
		s.Sh(putTrack + `put ~ review '# Reviewing\nRead twice.'; put ~ release 'The old way.'
			put .sandcastle release '\357\273\277---\r\ndescription: How to ship\r\n---\r\nTag it first.\r\n'
			put .sandcastle open '---\nname: open'; put .sandcastle empty ''; ln -s ~/tracks/review .sandcastle/tracks/link
			put .sandcastle large ''; head -c 300000 /dev/zero >.sandcastle/tracks/large/TRACK.md`)
		s.open()
		s.turn()
		s.has(string(s.last().Body), "- release: How to ship", "- review: Reviewing")
		lacks(t, string(s.last().Body), "Tag it first", "Read twice", "The old way")
		s.has(s.turn(`load_track {"name": "release"}`, `load_track {"name": "review"}`, `load_track {"name": "reviw"}`),
			"Tag it first.", "files are in .sandcastle/tracks/release", "Read twice.", `did you mean "review"`)
		s.has(s.notices(), "empty/TRACK.md is left out: it has no instructions", "over 256 KiB", "symbolic link", "no closing line")
	})
}

func TestPacksDoNotMakeALazySandbox(t *testing.T) {
	onEachStage(t, func(t *testing.T, s *stage) {
		s.rig.OnlyTools = []string{"load_track", "start_subagents"}
		s.rig.Sandbox = tools.Lazy(func(context.Context) (tools.Connection, error) {
			t.Error("it was opened")
			return nil, errors.New("no sandbox")
		})
		s.open()
		s.turn()
		lacks(t, strings.Join(s.last().Tools, " "), "load_track")
	})
}

func TestTracksTasksAndSubagentsCanBeSwitchedOff(t *testing.T) {
	onEachStage(t, func(t *testing.T, s *stage) {
		s.Sh(putTrack + "put ~ review 'Read twice.'")
		s.open()
		s.turn(`task_create {"title": "Plan"}`)
		marks := map[builtin.Feature]string{builtin.FeatureTracks: "load_track", builtin.FeatureTasks: "task_", builtin.FeatureSubagents: "_subagents"}
		for off := range marks {
			s.rig.Disable = []builtin.Feature{builtin.FeatureCheckpoints, off}
			s.open()
			s.turn()
			for feature, mark := range marks {
				if offered := strings.Join(s.last().Tools, " ") + s.last().Last().Words; strings.Contains(offered, mark) == (feature == off) {
					t.Errorf("without %s: %s", off, offered)
				}
			}
		}
	})
}
