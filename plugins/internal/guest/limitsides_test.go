package guest

import (
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestTheLimitOnACommand(t *testing.T) {
	around := len(frame.Command{Argv: []string{"true"}, Env: []string{"A="}}.Encode())
	bothsides.Refused(t, frame.MaxStart, func(n int) error {
		cmd := sdk.Command{Argv: []string{"true"}, Env: []string{"A=" + strings.Repeat("x", n-around)}}
		_, err := scripted(t, frame.Number(frame.Exit, 1, 0)).Exec(t.Context(), cmd)
		return err
	}, "the limit is 4194304", "on its input")
}
