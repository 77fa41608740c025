package view

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestSettingsShowOnlyWhatTheyLeadTo(t *testing.T) {
	top := realPath(t.TempDir())
	for path, mode := range map[string]os.FileMode{"/run/resolve/stub": 0o644, "/run/resolve/other": 0o644, "/etc/certs/ca": 0o644, "/etc/certs/key": 0o600} {
		if err := os.MkdirAll(filepath.Dir(top+path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(top+path, nil, mode); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../run/resolve/stub", top+"/etc/resolv.conf"); err != nil {
		t.Fatal(err)
	}
	defer func(usual []string) { settings = usual }(settings)
	settings = []string{top + "/etc/resolv.conf", top + "/etc/certs", top + "/etc/missing"}

	plan, err := Build(Host{Root: true, Workspace: top + "/work", StateDir: top + "/state"})
	if err != nil {
		t.Fatal(err)
	}
	got := slices.DeleteFunc(plan.Steps, func(step Step) bool { return !withinAny(step.Path, top) })
	want := []Step{
		{ReadOnly, top + "/etc/certs", top + "/etc/certs"},
		{Cover, top + "/etc/certs/key", ""},
		{Link, top + "/etc/resolv.conf", "../run/resolve/stub"},
		{ReadOnly, top + "/run/resolve/stub", top + "/run/resolve/stub"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}
