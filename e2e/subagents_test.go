package e2e

import (
	"strings"
	"testing"

	script "github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
)

func TestARunWaitsForItsSubagents(t *testing.T) {
	w := newWorld(t)
	w.write("../.config/sandcastle/tracks/ship/TRACK.md", "# Shipping\nSign the notes.\n")
	w.write(".sandcastle/agents/writer.md", "---\ntools: write_file\n---\nWrite the notes.\n")
	w.write(".sandcastle/agents/odd.md", "---\ntools: Read\n---\nRead.\n")
	w.sh("git add .; git commit -qm agents")
	m := w.serveModel(finished)
	parent := script.InOrder(
		script.Use("load_track", `{"name": "ship"}`),
		script.Use("start_subagents", `{"group": "notes", "tasks": [{"prompt": "Write them.", "agent": "writer"}]}`),
		script.Say("Waiting."), script.Run("git add notes && git commit -qm notes"), finished)
	child := script.InOrder(script.Use("write_file", `{"path": "notes", "content": "signed"}`), script.Say("They are written."))
	m.answers(func(request script.Request) script.Reply {
		if strings.HasSuffix(request.System, "Write the notes.") {
			return child(request)
		}
		return parent(request)
	})
	w.runBuiltin("Ship it.", "--agent-opt", "max_subagents=1").merged(1).done("odd.md is left out")
	w.expect("cat notes", "signed")
	contains(t, m.told(), "Sign the notes.", `"status":"completed","output":"They are written."`)

	m.says(finished)
	w.runBuiltin("Ship it alone.", "--agent-opt", "disable=subagents").done()
	lacks(t, strings.Join(m.last().Tools, " "), "subagents")
}
