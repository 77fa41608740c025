package pi

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func reply(fields string) string {
	return `{"type":"message_end","message":{"role":"assistant",` + fields + "}}\n"
}

// A replay exits with 0, as pi does whatever its model answers.
func replay(t *testing.T, stdout string) agenttest.Outcome {
	return agenttest.Run(t, Provider, Options{}, sdk.Iteration{Executor: &agenttest.Replay{Stdout: stdout}})
}

func TestRetryLeavesOnlyTheLastReply(t *testing.T) {
	outcome := replay(t, `{"type":"novel","message":"x"}
{"type":"message_end","message":{"role":"user","content":"The prompt"}}
{"type":"message_update","message":{"role":"assistant","content":[{"type":"text","text":"Do"}]}}
`+reply(`"stopReason":"error","errorMessage":"529 busy","content":[{"type":"text","text":"Do"}]`)+`{"type":"agent_end"}
{"type":"auto_retry_start","attempt":1,"maxAttempts":3,"delayMs":2000,"errorMessage":"529 busy"}
`+reply(`"stopReason":"stop","content":[{"type":"thinking","text":"Hmm"},{"type":"text","text":"Done"}]`))
	outcome.WantSuccess(t, "Done")
	if got := agenttest.Events[sdk.Notice](outcome); !slices.Equal(got, []sdk.Notice{{Text: "529 busy; pi tries again in 2s (1 of 3)"}}) {
		t.Errorf("notices: %q", got)
	}
}

func TestFailures(t *testing.T) {
	for words, class := range map[string]sdk.FailureClass{
		"429 slow down": sdk.FailureRateLimit, "500 oops": sdk.FailureTransient, "Connection error": sdk.FailureTransient,
		"404 no such model": sdk.FailureOther, "Authentication failed for openai-codex": sdk.FailureLogin,
	} {
		replay(t, reply(`"stopReason":"error","errorMessage":"`+words+`"`)).WantFailure(t, class, words)
	}
	for _, stdout := range []string{"", reply(`"stopReason":"toolUse"`)} {
		replay(t, stdout).WantFailure(t, sdk.FailureOther, "without a result")
	}
}

func TestImportKeepsTheSessionFromBadBytes(t *testing.T) {
	location, err := locateSession(t.Context(), sdk.Config[Options]{}, sdk.Situation{Home: t.TempDir(), Workspace: "/new"}, "id")
	if err != nil {
		t.Fatal(err)
	}
	exec := func(cmd sdk.Command, stdin string) (string, int) {
		var stdout bytes.Buffer
		cmd.Stdin, cmd.Stdout = strings.NewReader(stdin), &stdout
		exit, err := agenttest.Local{}.Exec(t.Context(), cmd)
		if err != nil {
			t.Fatal(err)
		}
		return stdout.String(), exit.Code
	}
	if _, code := exec(location.Export, ""); code == 0 {
		t.Error("an absent session was exported")
	}
	exec(location.Import, `{"type":"session","id":"id","cwd":"/old"}`+"\n"+`{"cwd":"/old"}`+"\n")
	if _, code := exec(location.Import, "nonsense"); code == 0 {
		t.Error("nonsense was imported")
	}
	if got, _ := exec(location.Export, ""); got != `{"type":"session","id":"id","cwd":"/new"}`+"\n"+`{"cwd":"/old"}`+"\n" {
		t.Errorf("exported %s", got)
	}
}

func TestUnconfinedIsPlainPi(t *testing.T) {
	got, err := interact(t.Context(), sdk.Config[Options]{}, sdk.Situation{Unconfined: true}, "Hello")
	if want := []string{"pi", "--model", "anthropic/claude-opus-4-7", "Hello"}; err != nil || !slices.Equal(got.Command.Argv, want) {
		t.Errorf("%q, %v", got.Command.Argv, err)
	}
}

func TestValidate(t *testing.T) {
	if powers, err := validate(sdk.Config[Options]{Options: Options{Login: true}}); err != nil || len(powers) != 1 {
		t.Errorf("login: %q, %v", powers, err)
	}
	if _, err := validate(sdk.Config[Options]{Options: Options{Effort: "max"}}); err == nil {
		t.Error("an effort that pi lacks was accepted")
	}
}
