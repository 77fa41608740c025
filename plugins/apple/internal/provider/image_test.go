package provider

import (
	"os"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/apple"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestBuildUseAndRemoveAnImage(t *testing.T) {
	f := newFixture(t, apple.Options{UID: new(501), GID: new(20)})
	base := f.config.Options.Image
	f.config.Options.Image = "sandcastle-apple:" + f.request.ID
	var progress strings.Builder
	build := func(text string) error {
		f.write("repo/.sandcastle/Dockerfile", "FROM "+base+"\n"+text)
		_, err := buildImage(t.Context(), f.config, sdk.BuildRequest{ContextDir: f.dir + "/repo/.sandcastle", Progress: &progress})
		return err
	}
	wantFailure(t, build(strings.Repeat("#", maxDockerfile)), sdk.FailureInvalid, "takes under 16384")
	wantFailure(t, build("COPY absent /"), sdk.FailureOther, "absent")

	f.write("repo/.sandcastle/.env", "KEY=dummy")
	f.write("repo/.sandcastle/.dockerignore", "skipped\n!skipped/kept\nDockerfile")
	f.write("repo/.sandcastle/skipped/kept", "")
	f.write("repo/.sandcastle/skipped/other", "")
	must(t, os.Chmod(f.write("repo/.sandcastle/bin/tool", "#!/bin/sh\necho tool"), 0o755))
	must(t, os.Symlink("bin/tool", f.dir+"/repo/.sandcastle/link"))
	must(t, build("ARG AGENT_UID\nARG AGENT_GID\nCOPY . /context\nUSER $AGENT_UID:$AGENT_GID"))
	if !strings.Contains(progress.String(), "COPY . /context") {
		t.Errorf("the progress is %q", &progress)
	}
	if left, _ := os.ReadDir(f.dir + "/home/Library/Caches"); len(left) > 0 {
		t.Errorf("the context's copy is left: %v", left)
	}

	// The image's home is still another user's.
	must(t, f.create())
	f.expect("set -e; touch ~/new; echo $(id -u):$(id -g); cd /context; ./link; find . ! -type d | sort", "501:20\ntool\n./bin/tool\n./link\n./skipped/kept")
	f.destroy()
	for _, want := range []bool{true, false} {
		if _, removed, err := removeImage(t.Context(), f.config, ""); err != nil || removed != want {
			t.Errorf("removed is %v (%v), want %v", removed, err, want)
		}
	}
}
