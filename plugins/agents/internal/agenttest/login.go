package agenttest

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// LoggedIn returns a host whose throw-away home has a made-up login file, unless
// the content is empty. What must not reach a sandbox is spelled "withheld" in it.
func LoggedIn[O any](t testing.TB, provider sdk.AgentProvider[O], options O, file, content string) Host[O] {
	home := t.TempDir()
	if content != "" {
		WriteFile(t, filepath.Join(home, file), content)
	}
	return Host[O]{Provider: provider, Config: sdk.Config[O]{Options: options, HostEnv: map[string]string{"HOME": home}}}
}

// WantLent fails the test unless the login is a power, the token is a secret in
// one temporary file, and nothing withheld is passed on.
func (h Host[O]) WantLent(t testing.TB, token string) {
	t.Helper()
	if powers, err := h.Provider.Validate(h.Config); len(powers) != 1 || err != nil {
		t.Errorf("the powers are %q (%v)", powers, err)
	}
	preparation, err := h.Provider.Prepare(t.Context(), h.Config, sdk.Situation{}, false)
	holders := 0
	for _, file := range preparation.Files {
		holds := strings.Contains(string(file.Content), token)
		if holds {
			holders++
		}
		if holds && !file.Temporary || strings.Contains(string(file.Content), "withheld") {
			t.Errorf("%s (temporary: %t) holds %s", file.Path, file.Temporary, file.Content)
		}
	}
	if err != nil || holders != 1 || !slices.Contains(preparation.Secrets, token) {
		t.Errorf("%d files hold the token, and the secrets are %q (%v)", holders, preparation.Secrets, err)
	}
}

// WantNoLogin ends the test unless Prepare fails for want of a login, with this phrase.
func (h Host[O]) WantNoLogin(t testing.TB, phrase string) {
	t.Helper()
	_, err := h.Provider.Prepare(t.Context(), h.Config, sdk.Situation{}, false)
	Outcome{Err: err}.WantFailure(t, sdk.FailureLogin, phrase)
}

// CheckUnconfined fails the test unless each phrase is in the terminal interface's
// command for a sandbox, and none is in that for the host.
func (h Host[O]) CheckUnconfined(t testing.TB, phrases ...string) {
	t.Helper()
	for _, unconfined := range []bool{false, true} {
		interaction, err := h.Provider.Interact(t.Context(), h.Config, sdk.Situation{Workspace: "/w", Home: "/h", Unconfined: unconfined}, "Work.")
		command := strings.Join(slices.Concat(interaction.Command.Env, interaction.Command.Argv), " ")
		for _, phrase := range phrases {
			if err != nil || strings.Contains(command, phrase) == unconfined {
				t.Errorf("unconfined: %t; see %q in %s (%v)", unconfined, phrase, command, err)
			}
		}
	}
}
