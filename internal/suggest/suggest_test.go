package suggest

import "testing"

func TestHint(t *testing.T) {
	known := []string{"docker", "claude-code", "native", "docker"}
	for name, want := range map[string]string{
		"dokcer": `did you mean "docker"?`,
		"NATIVE": `did you mean "native"?`,
		"claude": `did you mean "claude-code"?`,
		"zzz":    "the choices are claude-code, docker, native",
	} {
		if got := Hint(name, known); got != want {
			t.Errorf("Hint(%q) = %s, want %s", name, got, want)
		}
	}
}
