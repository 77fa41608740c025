package command

import (
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func runShell(t *testing.T, script, prompt string) agenttest.Outcome {
	return agenttest.Run(t, Provider, Options{Run: script}, sdk.Iteration{Executor: agenttest.Local{Dir: t.TempDir()}, Prompt: prompt})
}

func TestPromptAndWordsPassByteForByte(t *testing.T) {
	prompt := strings.Repeat("é\r\n\n\x00\xff", 100_000)
	runShell(t, "cat", prompt).WantSuccess(t, prompt)
}

func TestPromptNeedNotBeRead(t *testing.T) {
	runShell(t, "printf done", strings.Repeat("x", 1<<20)).WantSuccess(t, "done")
}

func TestStderrIsNotWords(t *testing.T) {
	outcome := runShell(t, "echo aside >&2; echo words", "")
	outcome.WantSuccess(t, "words\n")
	if got := agenttest.Events[sdk.Notice](outcome); len(got) != 1 || got[0].Text != "aside" {
		t.Errorf("notices: %q", got)
	}
}

func TestFailures(t *testing.T) {
	for script, want := range map[string]struct {
		class   sdk.FailureClass
		message string
	}{
		"echo 429; exit 75":              {sdk.FailureTransient, "the agent exited with code 75 (try again):\n429"},
		"echo out; echo err >&2; exit 7": {sdk.FailureOther, "the agent exited with code 7:\nerr"},
		"echo out; exit 7":               {sdk.FailureOther, "the agent exited with code 7:\nout"},
		"exit 127":                       {sdk.FailureOther, "the agent exited with code 127"},
	} {
		if got := runShell(t, script, "").WantFailure(t, want.class); got.Message != want.message {
			t.Errorf("%s: got %q, want %q", script, got.Message, want.message)
		}
	}
}

func TestValidate(t *testing.T) {
	for run, valid := range map[string]bool{"true": true, "": false, "\t\n": false, "a\x00": false, strings.Repeat("x", maxRun+1): false} {
		if _, err := validate(sdk.Config[Options]{Options: Options{Run: run}}); (err == nil) != valid {
			t.Errorf("%.20q: %v", run, err)
		}
	}
}

func TestInteractGivesThePromptAsText(t *testing.T) {
	host := agenttest.Host[Options]{Provider: Provider}
	host.Config.Options.Run = `test -t 0 && printf '[%s|%s]' "$1" "$SANDCASTLE_PROMPT"`
	host.Interact(t, agenttest.NewBox(t), `-n '$(id)"`, `[-n '$(id)"|-n '$(id)"]`)
}
