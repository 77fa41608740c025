package codex

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	loginFile  = "auth.json"
	howToLogIn = "Log in with `codex login`; if Codex keeps its login in a keyring, set cli_auth_credentials_store = \"file\" in its config.toml first"
)

// auth is the part of the CLI's file that a sandbox gets.
type auth struct {
	Mode   string `json:"auth_mode"`
	Tokens struct {
		ID      string `json:"id_token"`
		Access  string `json:"access_token"`
		Refresh string `json:"refresh_token"`
		Account string `json:"account_id,omitempty"`
	} `json:"tokens"`
	LastRefresh string `json:"last_refresh,omitempty"`
}

func hostFolder(hostEnv map[string]string) string {
	return cliagent.HostFolder(hostEnv, codexHome, ".codex")
}

func prepare(_ context.Context, config sdk.Config[Options], situation sdk.Situation, interactive bool) (sdk.Preparation, error) {
	switch key := keyName(situation.Env); {
	case config.Options.Login:
		return lendLogin(config.HostEnv)
	case interactive && key != "":
		// The terminal interface takes no key from its environment.
		content := `{"auth_mode":"apikey","OPENAI_API_KEY":` + quote(situation.Env[key]) + "}"
		return sdk.Preparation{Files: []sdk.HomeFile{{Path: ".codex/" + loginFile, Content: []byte(content), Temporary: true, IfAbsent: true}}}, nil
	}
	return sdk.Preparation{}, nil
}

func lendLogin(hostEnv map[string]string) (sdk.Preparation, error) {
	login, err := cliagent.ReadLogin[auth](hostFolder(hostEnv), loginFile, howToLogIn)
	if err != nil {
		return sdk.Preparation{}, err
	}
	if login.Tokens.Access == "" || login.Tokens.ID == "" {
		return sdk.Preparation{}, sdk.Failf(sdk.FailureLogin, "the option login is set, but Codex on the host has no ChatGPT subscription. %s", howToLogIn)
	}
	if err := cliagent.CheckExpiry(title, program, expiry(login.Tokens.Access)); err != nil {
		return sdk.Preparation{}, err
	}
	// A refresh token works once, so using it would log the host out. In this mode
	// the CLI leaves renewing to others.
	login.Mode, login.Tokens.Refresh = "chatgptAuthTokens", ""
	content, err := json.Marshal(login)
	return sdk.Preparation{
		Files:   []sdk.HomeFile{{Path: ".codex/" + loginFile, Content: content, Temporary: true}},
		Secrets: []string{login.Tokens.Access, login.Tokens.ID},
	}, err
}

// expiry reads a JSON Web Token's, and gives the epoch for any other token.
func expiry(token string) time.Time {
	var claims struct{ Exp int64 }
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims)
	}
	return time.Unix(claims.Exp, 0)
}
