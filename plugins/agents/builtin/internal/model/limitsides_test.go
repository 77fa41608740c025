package model

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitOnAReply(t *testing.T) {
	const each = 16 << 10
	comment := func(size int) string { return ":" + strings.Repeat("x", size-2) + "\n" }
	usual, end := comment(each), events(`{"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}`)
	bothsides.Refused(t, maxStream, func(n int) error {
		var parts []io.Reader
		for range n/each - 1 {
			parts = append(parts, strings.NewReader(usual))
		}
		parts = append(parts, strings.NewReader(comment(each+n%each-len(end))+end))
		_, _, err := (&canned{status: http.StatusOK, body: io.MultiReader(parts...)}).complete(t, OpenAI)
		return err
	}, "256 MiB", "check that the base URL")
}
