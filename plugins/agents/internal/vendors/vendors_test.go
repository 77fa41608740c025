package vendors

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/agenttest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestModel(t *testing.T) {
	for option, want := range map[string]string{
		"": defaultModel, "claude-sonnet-4-6": "anthropic/claude-sonnet-4-6", "gpt-5.5": "openai/gpt-5.5",
		"openrouter/anthropic/claude-x": "openrouter/anthropic/claude-x", "claude-proxy/m": "claude-proxy/m",
	} {
		if got, err := Model(option), CheckModel(option); got != want || err != nil {
			t.Errorf("%q is %q (%v), want %q", option, got, err, want)
		}
	}
	for _, option := range []string{"sonnet", "anthropic/", "/model", "--help", "a/b c"} {
		if CheckModel(option) == nil {
			t.Errorf("%q was accepted", option)
		}
	}
}

func TestRoot(t *testing.T) {
	for _, suffix := range []string{"", "/", "/v1", "/v1/"} {
		if got := root("https://gateway.test/claude" + suffix); got != "https://gateway.test/claude" {
			t.Errorf("with %q: %s", suffix, got)
		}
	}
}

func madeUpLogins(t *testing.T) Logins {
	logins := Logins{HostFolder: t.TempDir(), SandboxFolder: ".agent", Cure: "Log in"}
	agenttest.WriteFile(t, filepath.Join(logins.HostFolder, "auth.json"), `{
		"openai": {"type": "oauth", "access": "access-1", "refresh": "refresh-1", "expires": 99999999999999, "accountId": "me", "other": "x"},
		"github-copilot": {"type": "oauth", "access": "access-2", "refresh": "refresh-2", "expires": 0},
		"anthropic": {"type": "oauth", "access": "access-3", "refresh": "refresh-3", "expires": 1},
		"groq": {"type": "api", "key": "key-4"},
		"odd": 5
	}`)
	return logins
}

func TestLendPassesOneLogin(t *testing.T) {
	for model, want := range map[string]struct {
		content string
		secrets []string
	}{
		"openai/m":         {`{"openai":{"type":"oauth","access":"access-1","refresh":"","expires":99999999999999,"accountId":"me"}}`, []string{"access-1"}},
		"github-copilot/m": {`{"github-copilot":{"type":"oauth","access":"access-2","refresh":"refresh-2","expires":0}}`, []string{"access-2", "refresh-2"}},
	} {
		got, err := madeUpLogins(t).Lend(model)
		if err != nil || len(got.Files) != 1 {
			t.Fatalf("%s: %+v, %v", model, got, err)
		}
		if f := got.Files[0]; f.Path != ".agent/auth.json" || !f.Temporary || string(f.Content) != want.content || !slices.Equal(got.Secrets, want.secrets) {
			t.Errorf("%s: %s (temporary: %v) has %s, with the secrets %q", model, f.Path, f.Temporary, f.Content, got.Secrets)
		}
	}
}

func TestLendRefuses(t *testing.T) {
	for model, want := range map[string]string{
		"anthropic/m": "has expired", "groq/m": "no subscription for groq", "odd/m": "no subscription", "absent/m": "no subscription",
	} {
		_, err := madeUpLogins(t).Lend(model)
		var failure *sdk.Failure
		if !errors.As(err, &failure) || failure.Class != sdk.FailureLogin || !strings.Contains(failure.Message, want) {
			t.Errorf("%s: got %v, want %q", model, err, want)
		}
	}
}
