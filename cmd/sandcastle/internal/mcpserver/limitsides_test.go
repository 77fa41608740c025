package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

func TestTheLimitOnCallsAtOnce(t *testing.T) {
	bothsides.Refused(t, maxCalls, func(n int) (err error) {
		var handle mcp.ToolHandler
		request := &mcp.CallToolRequest{Params: &mcp.CallToolParamsRaw{}}
		// Each call stays open while it makes the next.
		handle = tool{Tool: tools.Tool{Call: func(ctx context.Context, _ json.RawMessage) (string, error) {
			if n--; n > 0 {
				if result, _ := handle(ctx, request); result.IsError {
					err = errors.New(result.Content[0].(*mcp.TextContent).Text)
				}
			}
			return "", nil
		}}}.handler(t.Context(), make(chan struct{}, maxCalls))
		_, _ = handle(t.Context(), request)
		return err
	}, "64 calls", "wait for one")
}

func TestTheLimitOnAnError(t *testing.T) {
	bothsides.Cut(t, maxErrorBytes, func(n int) bool { return strings.Contains(explain(errors.New(strings.Repeat("x", n))), "[…]") })
}

func TestTheLimitOnAPageOfAPatch(t *testing.T) {
	for _, text := range []string{"x", "line\n", "é", "😀"} {
		bothsides.Cut(t, pageBytes, func(n int) bool {
			patch := strings.Repeat("x", n%len(text)) + strings.Repeat(text, n/len(text))
			joined, pages := "", 0
			for ; len(joined) < n && pages < 3; pages++ {
				p := &page{start: len(joined)}
				_, _ = p.Write([]byte(patch))
				joined += strings.ToValidUTF8(string(p.whole()), "?")
			}
			if joined != patch {
				t.Errorf("the pages of %d bytes of %q are not the patch", n, text)
			}
			return pages > 1
		})
	}
}
