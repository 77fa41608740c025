package command

import (
	"io"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestTheLimitOnTheOptionRun(t *testing.T) {
	bothsides.Refused(t, maxRun, func(n int) error {
		script := "#" + strings.Repeat("x", n-1)
		if _, err := validate(sdk.Config[Options]{Options: Options{Run: script}}); err != nil {
			return err
		}
		return runShell(t, script, "").Err
	}, "120 KiB", "put it in a script")
}

func TestTheLimitOnAReport(t *testing.T) {
	bothsides.Cut(t, maxReport, func(n int) bool {
		const report = mark + "login-failed"
		r := &reports{stderr: io.Discard}
		_, _ = io.WriteString(r, report+strings.Repeat(" ", n-len(report))+"\n")
		return r.failure == nil
	})
}
