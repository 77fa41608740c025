package sessions

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMaskingKeepsTheLengthHoweverTheStreamIsCut(t *testing.T) {
	const secret = "sk-0123456789"
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{secret, "sk-01", "short", " "})).Draw(t, "parts"), "")
		var got strings.Builder
		masker := Mask(&got, []string{secret, "short"})
		for chunk := range slices.Chunk([]byte(text), rapid.IntRange(1, 30).Draw(t, "chunk")) {
			_, _ = masker.Write(chunk)
		}
		want := strings.ReplaceAll(text, secret, strings.Repeat("*", len(secret)))
		if err := masker.Flush(); err != nil || got.String() != want {
			t.Fatalf("got %q (%v), want %q", &got, err, want)
		}
	})
}
