package vendors

import (
	"encoding/json"
	"path"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const loginFile = "auth.json"

// login is one vendor's entry in the loginFile.
type login struct {
	Type    string `json:"type"`
	Access  string `json:"access"`
	Refresh string `json:"refresh"`
	// Expires is in Unix milliseconds.
	Expires       float64 `json:"expires"`
	AccountID     string  `json:"accountId,omitempty"`
	EnterpriseURL string  `json:"enterpriseUrl,omitempty"`
}

// Logins is where a CLI keeps its logins.
type Logins struct {
	// HostFolder is absolute, and SandboxFolder is relative to the home.
	HostFolder, SandboxFolder string
	// Cure is a sentence on how to log in, or renew a login, on the host.
	Cure string
}

// Lend prepares a file that holds only the subscription of a [Model]'s vendor.
func (l Logins) Lend(model string) (sdk.Preparation, error) {
	entries, err := cliagent.ReadLogin[map[string]json.RawMessage](l.HostFolder, loginFile, l.Cure)
	if err != nil {
		return sdk.Preparation{}, err
	}
	name := vendorOf(model)
	var entry login
	if json.Unmarshal(entries[name], &entry) != nil || entry.Type != "oauth" || entry.Access == "" {
		return sdk.Preparation{}, sdk.Failf(sdk.FailureLogin, "the option login is set, but %s has no subscription for %s, the model's vendor. %s",
			path.Join(l.HostFolder, loginFile), name, l.Cure)
	}
	secrets := []string{entry.Access}
	switch {
	case name == "github-copilot" && entry.Refresh != "":
		// This is a GitHub token, which using does not use up. The other lasts only minutes.
		secrets = append(secrets, entry.Refresh)
	case entry.Expires <= float64(time.Now().UnixMilli()):
		return sdk.Preparation{}, sdk.Failf(sdk.FailureLogin, "the login for %s has expired, and only the host may renew it. %s", name, l.Cure)
	default:
		// A refresh token works once, so a sandbox that used it would log the host out.
		entry.Refresh = ""
	}
	content, err := json.Marshal(map[string]login{name: entry})
	file := sdk.HomeFile{Path: path.Join(l.SandboxFolder, loginFile), Content: content, Temporary: true}
	return sdk.Preparation{Files: []sdk.HomeFile{file}, Secrets: secrets}, err
}
