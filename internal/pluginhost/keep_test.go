package pluginhost

import (
	"path/filepath"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

func TestAKeptPluginServesOneCallAfterAnother(t *testing.T) {
	ctx, release := Keep(t.Context())
	use := func() *process {
		plugin := Probe(ctx, Location{Path: filepath.Join(testenv.Bin(t), "sandcastle-plugin-none")}, Place{})
		if plugin.Err != nil {
			t.Fatal(plugin.Err)
		}
		defer plugin.Close()
		return plugin.Providers[0].plugin.process
	}
	first := use()
	if use() != first {
		t.Error("it was started twice")
	}
	if release(); !first.dead() || !use().dead() {
		t.Error("it runs on after its release")
	}
}
