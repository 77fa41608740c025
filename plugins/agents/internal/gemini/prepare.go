package gemini

import (
	"context"
	"encoding/json"
	"path/filepath"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	loginFile  = "oauth_creds.json"
	howToLogIn = "Start `gemini` and sign in with Google"
)

// credentials is the part of the CLI's file that a sandbox gets. The refresh token
// is left out: it opens the account's cloud projects for as long as it is not revoked.
type credentials struct {
	AccessToken string `json:"access_token"`
	TokenType   string `json:"token_type,omitempty"`
	Scope       string `json:"scope,omitempty"`
	ExpiresAt   int64  `json:"expiry_date,omitempty"`
}

// authMethod must be named to the CLI on a terminal, and with a base URL. It is
// empty where the user has set up another, such as Vertex AI.
func authMethod(o Options, env map[string]string) string {
	switch {
	case o.Login:
		return "oauth-personal"
	case env[apiKey] != "":
		return "gemini-api-key"
	}
	return ""
}

func prepare(_ context.Context, config sdk.Config[Options], situation sdk.Situation, _ bool) (sdk.Preparation, error) {
	// With retention on, the CLI would delete an imported session for its age.
	settings := `{"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false,"sessionRetention":{"enabled":false}},` +
		`"privacy":{"usageStatisticsEnabled":false},"ide":{"hasSeenNudge":true}`
	if method := authMethod(config.Options, situation.Env); method != "" {
		settings += `,"security":{"auth":{"selectedType":"` + method + `"}}`
	}
	files := []sdk.HomeFile{{Path: ".gemini/settings.json", Content: []byte(settings + "}"), IfAbsent: true}}
	if !config.Options.Login {
		return sdk.Preparation{Files: files}, nil
	}

	login, err := cliagent.ReadLogin[credentials](hostFolder(config.HostEnv), loginFile, howToLogIn)
	if err != nil {
		return sdk.Preparation{}, err
	}
	if login.AccessToken == "" {
		return sdk.Preparation{}, sdk.Failf(sdk.FailureLogin, "the option login is set, but Gemini CLI on the host has no Google account. %s", howToLogIn)
	}
	if err := cliagent.CheckExpiry(title, program, time.UnixMilli(login.ExpiresAt)); err != nil {
		return sdk.Preparation{}, err
	}
	content, err := json.Marshal(login)
	return sdk.Preparation{
		Files:   append(files, sdk.HomeFile{Path: ".gemini/" + loginFile, Content: content, Temporary: true}),
		Secrets: []string{login.AccessToken},
	}, err
}

// hostFolder differs from other agents' in that the variable stands for the home.
func hostFolder(hostEnv map[string]string) string {
	if home := cliagent.HostFolder(hostEnv, cliHome, ""); home != "" {
		return filepath.Join(home, ".gemini")
	}
	return ""
}
