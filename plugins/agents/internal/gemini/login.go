package gemini

import (
	"path/filepath"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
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

// hostFolder differs from other agents' in that the variable stands for the home.
func hostFolder(hostEnv map[string]string) string {
	if home := cliagent.HostFolder(hostEnv, cliHome, ""); home != "" {
		return filepath.Join(home, ".gemini")
	}
	return ""
}

var login = cliagent.Login[credentials]{
	Agent: title, Program: program, Account: "Google account",
	SandboxFolder: ".gemini", File: loginFile, Cure: howToLogIn,
	Strip: func(l *credentials) ([]string, time.Time) {
		return []string{l.AccessToken}, time.UnixMilli(l.ExpiresAt)
	},
}
