package claudecode

import (
	"encoding/json"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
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

func lendLogin(hostEnv map[string]string) (sdk.Preparation, error) {
	login, err := cliagent.ReadLogin[credentials](hostFolder(hostEnv), loginFile, howToLogIn)
	if err != nil {
		return sdk.Preparation{}, err
	}
	if login.Subscription.AccessToken == "" {
		return sdk.Preparation{}, sdk.Failf(sdk.FailureLogin, "the option login is set, but Claude Code on the host has no subscription. %s", howToLogIn)
	}
	if err := cliagent.CheckExpiry(title, program, time.UnixMilli(login.Subscription.ExpiresAt)); err != nil {
		return sdk.Preparation{}, err
	}
	content, err := json.Marshal(login)
	return sdk.Preparation{
		Files:   []sdk.HomeFile{{Path: ".claude/" + loginFile, Content: content, Temporary: true}},
		Secrets: []string{login.Subscription.AccessToken},
	}, err
}
