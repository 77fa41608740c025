package agenttest

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Scenario is checked both against the real CLI and against its recording.
type Scenario struct {
	Name string
	// Script and Env are as in a [Box].
	Script []string
	Env    map[string]string
	Check  func(*testing.T, Outcome)
}

// Recording is the file that holds the CLI's output.
func (s Scenario) Recording() string { return filepath.Join("testdata", s.Name+".jsonl") }

// Always is the script of a model that only ever answers with this status.
func Always(status string) []string { return []string{"-fail", status, "-keep-failing"} }

// Fails is the check for a failure that has these phrases, and no words.
func Fails(class sdk.FailureClass, phrases ...string) func(*testing.T, Outcome) {
	return func(t *testing.T, o Outcome) {
		o.WantFailure(t, class, phrases...)
		if o.Words() != "" {
			t.Errorf("an error passed for the agent's words: %q", o.Words())
		}
	}
}

// Tokens is what so many replies of the scripted model spend.
func Tokens(replies int64) sdk.Usage {
	return sdk.Usage{
		InputTokens: replies * scriptedmodel.InputTokens, OutputTokens: replies * scriptedmodel.OutputTokens,
		CacheReadTokens: replies * scriptedmodel.CacheReadTokens, CacheWriteTokens: replies * scriptedmodel.CacheWriteTokens,
	}
}

// Play checks each scenario against the real CLI, in a fresh copy of the box. If
// SANDCASTLE_TEST_RECORD is set, it records them afresh.
func (h Host[O]) Play(t *testing.T, box Box, scenarios []Scenario) {
	for _, s := range scenarios {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			var stdout bytes.Buffer
			box := box.Fresh(t)
			box.Script, box.Record = s.Script, &stdout
			maps.Copy(box.Env, s.Env)
			// The prompt has the words, to show that an echo of it is not taken for them.
			outcome := h.Run(t, box, "Work. Then say "+Words)
			if os.Getenv("SANDCASTLE_TEST_RECORD") != "" {
				WriteFile(t, s.Recording(), stdout.String())
			}
			s.Check(t, outcome)
			if slices.Contains(s.Script, Commit) {
				box.WantCommit(t)
			}
		})
	}
}

// Replay checks each scenario against its recording. The exit code is 0, so the
// stream alone must give the verdict.
func (h Host[O]) Replay(t *testing.T, scenarios []Scenario) {
	for _, s := range scenarios {
		t.Run(s.Name, func(t *testing.T) {
			stdout, err := os.ReadFile(s.Recording())
			if err != nil {
				t.Fatal(err)
			}
			s.Check(t, run(t, h.Provider, h.Config, sdk.Iteration{Executor: &Replay{Stdout: string(stdout)}, Situation: sdk.Situation{Env: s.Env}}))
		})
	}
}

// CheckSessions takes one session through three boxes: it is begun, resumed
// elsewhere and forked there, and the fork is resumed in the third. Each run has
// two replies, and check is to see that it counted no others.
func (h Host[O]) CheckSessions(t *testing.T, first Box, check func(*testing.T, Outcome)) {
	first.Script = []string{"-command", "pwd >ran-in", "-expect", "zebra"}
	step := func(box Box, prompt string) string {
		t.Helper()
		ranIn := filepath.Join(box.WorkspaceDir, "ran-in")
		WriteFile(t, ranIn, "")
		outcome := h.Run(t, box, prompt)
		outcome.WantSuccess(t, scriptedmodel.Remembered+Words)
		check(t, outcome)
		if got, _ := os.ReadFile(ranIn); string(got) != box.Workspace+"\n" {
			t.Fatalf("the tool ran in %q, not in %q", got, box.Workspace)
		}
		return outcome.Session(t)
	}
	id := step(first, "Remember the zebra.")

	second := h.Move(t, id, first, first.Elsewhere(t))
	if resumed := step(second, "Go on."); resumed != id {
		t.Fatalf("resuming %s gave the session %s", id, resumed)
	}
	original := h.Export(t, second, id)
	second.Fork = true
	fork := step(second, "Try another way.")
	if fork == id || !bytes.Equal(h.Export(t, second, id), original) {
		t.Fatalf("the fork %s changed the session %s", fork, id)
	}

	step(h.Move(t, fork, second, first.Fresh(t)), "Finish.")
	if exit, err := first.Exec(t.Context(), h.Locate(t, first, fork).Export); err != nil || exit.Code == 0 {
		t.Errorf("exporting a session that is not there exited with %d (%v)", exit.Code, err)
	}
}
