package partial

import "testing"

func TestCut(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "a": "", "é": "", "a😀": "",
		"a\xc3": "\xc3", "語\xe8\xaa": "\xe8\xaa", "\xf0\x9f\x98": "\xf0\x9f\x98",
		// No more bytes could make these valid.
		"a\x80": "", "\xff": "", "\xe8a": "", "\xe0\x80": "",
	} {
		if whole, rest := Cut(text); rest != want || whole+rest != text {
			t.Errorf("%q: got %q and %q, want the rest %q", text, whole, rest, want)
		}
	}
}
