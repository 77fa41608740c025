package tools_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func (l lab) try(call string) error {
	if refusal, refused := strings.CutPrefix(l.call(call), "error: "); refused {
		return errors.New(refusal)
	}
	return nil
}

func TestTheLimitsOnWhatIsGiven(t *testing.T) {
	l := newLab(t)
	x := func(n int) string { return strings.Repeat("x", n) }
	bothsides.Refused(t, 16<<20, func(n int) error { return l.set.WriteFile(t.Context(), "large", []byte("a"+x(n-1))) }, "16 MiB", "with a command")
	bothsides.Refused(t, 16<<20, func(n int) error {
		return l.try(`edit_file {"path": "large", "old_string": "` + map[bool]string{true: "a", false: "b"}[n == 16<<20] + `", "new_string": "b` + x(n-16<<20) + `"}`)
	}, "16 MiB", "with a command")
	bothsides.Refused(t, 120<<10, func(n int) error { return l.try(`bash {"command": "#` + x(n-1) + `"}`) }, "120 KiB", "write it to a file")
	bothsides.Refused(t, 24*60*60, func(n int) error { return l.try(fmt.Sprintf(`bash {"command": "true", "timeout": %d}`, n)) }, "from 1 to 86400")
	bothsides.Refused(t, 4<<10, func(n int) error { return l.try(`list {"path": ".` + strings.Repeat("/", n-1) + `"}`) }, "at most 4096 bytes")
	started := 0
	bothsides.Refused(t, 32, func(n int) (err error) {
		for ; started < n && err == nil; started++ {
			err = l.try(`bash {"command": "sleep 600", "run_in_background": true}`)
		}
		return err
	}, "32 commands", "kill_background")
}

func TestTheLimitsOnWhatIsShown(t *testing.T) {
	l := newLab(t)
	printing := func(n int) string { return fmt.Sprintf(`head -c %d /dev/zero | tr -c x x`, n) }
	bothsides.Cut(t, 256<<10, func(n int) bool { return strings.Contains(l.call(`bash {"command": "`+printing(n)+`"}`), "left out") })
	bothsides.Cut(t, 2000, func(n int) bool {
		l.Sh(printing(n) + " > line; echo >> line")
		return strings.Contains(l.call(`read_file {"path": "line"}`), "the line is cut")
	})
	bothsides.Cut(t, 1000, func(n int) bool {
		l.Sh(fmt.Sprintf("mkdir -p many; cd many; seq %d | xargs touch", n))
		return strings.Contains(l.call(`list {"path": "many"}`), "there is more")
	})
}

// listing answers every command with a list of this size, which a real folder takes seconds to give.
type listing int

func (size listing) Exec(_ context.Context, cmd sdk.Command) (sdk.Exit, error) {
	_, err := io.WriteString(cmd.Stdout, "file/"+strings.Repeat("x", int(size)-6)+"\x00")
	return sdk.Exit{}, err
}

func TestTheLimitOnAFoldersNames(t *testing.T) {
	bothsides.Refused(t, 16<<20, func(n int) error {
		_, err := newSet(t, listing(n), tools.Options{}).List(t.Context(), ".")
		return err
	}, "16 MiB", "with a command")
}
