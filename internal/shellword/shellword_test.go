package shellword

import (
	"os/exec"
	"testing"
)

func TestAShellReadsTheWordBack(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "a/b-1.go", "two words", "it's", "$HOME", "~", "*", "a\n", `\`, "a;b", "#"} {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", "printf '[%s]' "+Quote(text)+" end").Output()
		if string(out) != "["+text+"][end]" {
			t.Errorf("%q came back as %q: %v", text, out, err)
		}
	}
	if got := Quote("a/b-1.go"); got != "a/b-1.go" {
		t.Errorf("a plain word became %s", got)
	}
}
