package codex

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestSessions(t *testing.T) {
	host.CheckSessions(t, newBox(t, "dummy"), func(t *testing.T, o agenttest.Outcome) { wantSpent(t, o, 2) })
}

func TestAFailedTurnIsCounted(t *testing.T) {
	box := newBox(t, "dummy")
	// The second command ends the CLI, which is the parent of its shell.
	box.Script = []string{"-command", "true", "-command", "sleep 1; kill -9 $PPID"}
	outcome := host.Run(t, box, "Work.")
	outcome.WantFailure(t, sdk.FailureOther)
	if got, _ := outcome.Spent(); got != agenttest.Tokens(1) && got != agenttest.Tokens(2) {
		t.Errorf("spent %+v", got)
	}
}

func TestAForkThatSpentNothing(t *testing.T) {
	box := newBox(t, "dummy")
	id := host.Run(t, box, "Begin.").Session(t)
	forking := box
	forking.Resume, forking.Fork, forking.Script = id, true, agenttest.Always("400")
	failed := host.Run(t, forking, "Fail.")
	wantSpent(t, failed, 0)
	// The parent goes on, which is none of the fork's spending.
	box.Resume = id
	wantSpent(t, host.Run(t, box, "Go on."), 1)
	wantSpent(t, host.Run(t, host.Move(t, failed.Session(t), box, box.Fresh(t)), "Again."), 1)

	host := host
	host.Config.HostEnv = map[string]string{"HOME": box.HomeDir}
	if onHost, err := os.ReadFile(host.Locate(t, box, id).HostPath); !bytes.Equal(onHost, host.Export(t, box, id)) {
		t.Errorf("the host's file is not the session (%v)", err)
	}
	if path := host.Locate(t, box, failed.Session(t)).HostPath; path != "" {
		t.Errorf("a fork is said to be all in %s", path)
	}
}

func TestImportTakesOnlyTheSession(t *testing.T) {
	const id, rollout = "0a-1b", `{"timestamp":"2026-01-02T03:04:05Z","payload":{"id":"0a-1b"}}` + "\n"
	location, _ := locateSession(t.Context(), sdk.Config[Options]{}, sdk.Situation{Home: t.TempDir()}, id)
	for _, c := range []struct {
		session string
		code    int
	}{
		{rollout + "more\n", 0},
		{rollout, 0},
		{"not a session\n", 1},
		{strings.Replace(rollout, id, "0c-1d", 1), 1},
		{rollout + "parent\n" + strings.Replace(rollout, id, "0c-1d", 1), 1},
	} {
		var kept strings.Builder
		location.Import.Stdin, location.Export.Stdout = strings.NewReader(c.session), &kept
		if exit, err := (agenttest.Local{}).Exec(t.Context(), location.Import); exit.Code != c.code || err != nil {
			t.Errorf("importing %q exited with %d (%v)", c.session, exit.Code, err)
		}
		if _, err := (agenttest.Local{}).Exec(t.Context(), location.Export); kept.String() != rollout+"more\n" {
			t.Errorf("after %q the session is %q (%v)", c.session, &kept, err)
		}
	}
}
