package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

func TestDoctor(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "PATH="+w.path("../bin")+":/usr/bin:/bin")
	brief := w.sandcastle("doctor").exited(1).stdout
	contains(t, brief, "git version 2.", "ok   sandbox native (in use)", "/usr", "FAIL agent claude-code (in use)", "ANTHROPIC_API_KEY",
		"ok   plugins: agents, ", "--   sandboxes not set up: ", " docker, ", "ok   also ready: sandbox none, agent command\n", "doctor -v")
	if lines := strings.Count(brief, "\n"); lines > 23 {
		t.Errorf("%d lines do not fit a screen:\n%s", lines, brief)
	}
	contains(t, w.sandcastle("doctor", "-v").exited(1).stdout, "ok   plugin native", "--   sandbox docker", "FAIL agent claude-code (in use)")
	contains(t, w.sandcastle("-C", "..", "doctor").done().stdout, "not in a git repository", "claude is not on your PATH")

	w.write("../bin/claude", "#!/bin/sh\n")
	w.write(".sandcastle/.env", "ANTHROPIC_API_KEY="+dummyKey)
	healthy := w.sandcastle("doctor", "-v").done().stdout
	contains(t, healthy, "key: ANTHROPIC_API_KEY", "Nothing stands in the way", "codex is not on your PATH: install it")
	lacks(t, healthy, dummyKey)

	w.write("../bin/sandcastle-plugin-broken", "#!/bin/sh\necho its trouble >&2\n")
	w.write(".sandcastle/config.toml", "[profiles.p.sandbox]\nname = 'docker'")
	var report struct{ Findings []core.Finding }
	must(t, json.Unmarshal([]byte(w.sandcastle("doctor", "--json", "--profile", "p").exited(1).stdout), &report))
	var problems []string
	for _, finding := range report.Findings {
		if finding.Health == core.HealthProblem {
			problems = append(problems, finding.Name)
			contains(t, finding.Problems[0], map[string]string{"broken": "its trouble", "docker": "no.sock"}[finding.Name])
		}
	}
	equal(t, "the problems", strings.Join(problems, " "), "broken docker")

	w.write(".sandcastle/config.toml", "stratgy = 'head'")
	contains(t, w.sandcastle("doctor").exited(1).stdout, "FAIL config", `did you mean "strategy"`)
	w.expect("ls .git | grep sandcastle || true", "")
}

func TestDoctorKnowsAnIsolatedSandboxsStrategy(t *testing.T) {
	w := newWorld(t).withFaraway()
	w.configure("copy = 'deps'\nagent = {name = 'command', run = 'true'}\nsandbox.name = 'faraway'")
	lacks(t, w.sandcastle("doctor").stdout, "strategy")
}
