package pluginhost

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

func TestNoRepositoryIsServedByAProcessThatHasItOnItsPath(t *testing.T) {
	location := Location{Path: filepath.Join(testenv.Bin(t), "sandcastle-plugin-none")}
	checkout := t.TempDir()
	if err := os.Mkdir(filepath.Join(checkout, ".git"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", checkout+"/bin:/usr/bin")
	serving := func(checkout string) *process {
		plugin := Probe(t.Context(), location, Place{Checkout: checkout})
		if plugin.Err != nil {
			t.Fatal(plugin.Err)
		}
		t.Cleanup(plugin.Close)
		return plugin.Providers[0].plugin.process
	}

	if first := serving(t.TempDir()); first != serving(t.TempDir()) {
		t.Error("two repositories with the same PATH do not share a process")
	}
	var path string // The last one counts.
	for _, entry := range serving(checkout).cmd.Env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			path = value
		}
	}
	if path != "/usr/bin" {
		t.Errorf("the plugin's PATH is %s", path)
	}
}
