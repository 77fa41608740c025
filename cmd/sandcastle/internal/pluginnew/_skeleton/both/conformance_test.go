package main

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk/conformance"
)

// TestConformance runs the same cases as `sandcastle plugin test`.
func TestConformance(t *testing.T) {
	plugin := filepath.Join(t.TempDir(), "sandcastle-plugin-PLUGIN_NAME")
	if out, err := exec.Command("go", "build", "-o", plugin, ".").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	conformance.Test(t, conformance.Subject{Plugin: plugin, Provider: "PLUGIN_NAME"})
}
