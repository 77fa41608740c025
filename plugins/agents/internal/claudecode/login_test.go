package claudecode

import (
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const madeUpLogin = `{"claudeAiOauth":{"accessToken":"lent-token","refreshToken":"withheld","expiresAt":32503680000000,
	"scopes":["user:inference"],"subscriptionType":"max"},"mcpOAuth":{"server":{"accessToken":"withheld"}}}`

func loggedIn(t *testing.T, content string) agenttest.Host[Options] {
	return agenttest.LoggedIn(t, Provider, Options{Login: true}, ".claude/"+loginFile, content)
}

func TestLoginIsLentAlone(t *testing.T) { loggedIn(t, madeUpLogin).WantLent(t, "lent-token") }

func TestLoginWinsOverAKey(t *testing.T) {
	box, host := newBox(t), loggedIn(t, madeUpLogin)
	box.Env[apiKey], box.Script = "dummy", []string{"-key", "lent-token"}
	host.Run(t, box, "Work.").WantSuccess(t, words)
	box.Script = []string{"-key", "newer-token"}
	host.Run(t, box, "Work.").WantFailure(t, sdk.FailureLogin, "use `claude` on the host")
}

func TestUnusableLogins(t *testing.T) {
	loggedIn(t, "").WantNoLogin(t, "claude auth login")
	loggedIn(t, `{"mcpOAuth":{}}`).WantNoLogin(t, "no subscription")
	loggedIn(t, `{"claudeAiOauth":{"accessToken":"old","expiresAt":1000000}}`).WantNoLogin(t, "expired")
}
