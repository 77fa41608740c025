package claudecode

import (
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
)

const (
	loginFile  = ".credentials.json"
	howToLogIn = "Log in with `claude auth login`. On macOS, where the login is in the keychain, drop the option and set " +
		oauthToken + " (from `claude setup-token`) " + cliagent.WhereToSet
)

// credentials is the part of the CLI's file that a sandbox gets. The refresh
// token is left out: using it would revoke the host's copy.
type credentials struct {
	Subscription struct {
		AccessToken   string   `json:"accessToken"`
		ExpiresAt     int64    `json:"expiresAt,omitempty"`
		Scopes        []string `json:"scopes"`
		Type          string   `json:"subscriptionType,omitempty"`
		RateLimitTier string   `json:"rateLimitTier,omitempty"`
	} `json:"claudeAiOauth"`
}

func hostFolder(hostEnv map[string]string) string {
	return cliagent.HostFolder(hostEnv, configDir, ".claude")
}

var login = cliagent.Login[credentials]{
	Agent: title, Program: program, Account: "subscription",
	SandboxFolder: ".claude", File: loginFile, Cure: howToLogIn,
	Strip: func(l *credentials) ([]string, time.Time) {
		return []string{l.Subscription.AccessToken}, time.UnixMilli(l.Subscription.ExpiresAt)
	},
}
