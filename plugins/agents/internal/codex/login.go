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
		return login.Lend(hostFolder(config.HostEnv))
	case interactive && key != "":
		// The terminal interface takes no key from its environment.
		content := `{"auth_mode":"apikey","OPENAI_API_KEY":` + cliagent.Quote(situation.Env[key]) + "}"
		return sdk.Preparation{Files: []sdk.HomeFile{{Path: ".codex/" + loginFile, Content: []byte(content), Temporary: true, IfAbsent: true}}}, nil
	}
	return sdk.Preparation{}, nil
}

var login = cliagent.Login[auth]{
	Agent: title, Program: program, Account: "ChatGPT subscription",
	SandboxFolder: ".codex", File: loginFile, Cure: howToLogIn,
	Strip: func(l *auth) ([]string, time.Time) {
		// A refresh token works once, so using it would log the host out. In this mode
		// the CLI leaves renewing to others.
		l.Mode, l.Tokens.Refresh = "chatgptAuthTokens", ""
		return []string{l.Tokens.Access, l.Tokens.ID}, expiry(l.Tokens.Access)
	},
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
