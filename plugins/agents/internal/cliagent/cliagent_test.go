package cliagent

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestClass(t *testing.T) {
	for _, c := range []struct {
		status int
		words  string
		want   sdk.FailureClass
	}{
		{401, "", sdk.FailureLogin},
		{0, `401 {"type":"error"}`, sdk.FailureLogin},
		{400, "API key not valid", sdk.FailureLogin},
		{0, "exceeded retry limit, last status: 429", sdk.FailureRateLimit},
		{0, `{\"error\":{\"code\":503}}`, sdk.FailureTransient},
		{0, "connect ECONNREFUSED 127.0.0.1:401", sdk.FailureTransient},
		{400, "the tool timed out", sdk.FailureOther},
		{0, "a prompt of 500 pages is too long", sdk.FailureOther},
	} {
		if got := Class(c.status, c.words); got != c.want {
			t.Errorf("%d %q: got %v, want %v", c.status, c.words, got, c.want)
		}
	}
}

func TestABadLoginFileIsNotQuoted(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{"broken": `{"Token":secret}`, "large": `{"Token":"secret"}` + strings.Repeat(" ", maxLogin)} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{"broken": "not in the format", "large": "1 MiB", ".": "not a plain file", "absent": "no login in"} {
		_, err := ReadLogin[struct{ Token string }](folder, name, "Log in")
		var failure *sdk.Failure
		if !errors.As(err, &failure) || failure.Class != sdk.FailureLogin || !strings.Contains(failure.Message, want) ||
			!strings.HasSuffix(failure.Message, "Log in") || strings.Contains(failure.Message, "secret") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
