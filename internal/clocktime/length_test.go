package clocktime

import (
	"testing"
	"time"
)

func TestParseLength(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "0d": 0, "90s": 90 * time.Second, "1h30m": 90 * time.Minute, "7d": 168 * time.Hour, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour,
	} {
		if got, ok := ParseLength(text); !ok || got != want {
			t.Errorf("%q is read as %v, %t", text, got, ok)
		}
	}
	for _, text := range []string{"", "90", "d", "-1s", "-1d", "1d-1h", "1h1d", "1d1", "1d1d", "1 d", "7days", "36501d", "36500d2562047h"} {
		if got, ok := ParseLength(text); ok {
			t.Errorf("%q is read as %v", text, got)
		}
	}
}
