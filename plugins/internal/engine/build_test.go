package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/containerd/errdefs"

	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// conventional is laid out as the TypeScript Sandcastle's Dockerfiles are. Like
// them, it could not give its user root's id.
const conventional = `ARG AGENT_UID=1000
ARG AGENT_GID=1000
RUN test "$AGENT_UID" != 0 && groupmod -o -g "$AGENT_GID" agent && usermod -o -u "$AGENT_UID" -g "$AGENT_GID" agent
COPY . /context
USER ${AGENT_UID}:${AGENT_GID}
ENV PATH="/home/agent/.local/bin:$PATH"
WORKDIR /home/agent
ENTRYPOINT ["sleep", "infinity"]
`

// newBuild returns a fixture whose repository has a name, and so an image, of its own.
func newBuild(t *testing.T, options docker.Options) *fixture {
	f := newFixture(t, options)
	f.config.Options.Image, f.config.Repository = "", f.dir+"/"+f.request.ID
	t.Cleanup(func() {
		f.destroy()
		_, _, err := kind.removeImage(context.Background(), f.config, "")
		must(t, err)
	})
	return f
}

// base names the test image by its id, which no registry is asked for.
func (f *fixture) base() string {
	found, err := f.engine.ImageInspect(f.t.Context(), f.testImage)
	must(f.t, err)
	return strings.TrimPrefix(found.ID, "sha256:")
}

func (f *fixture) dockerfile(name, lines string) string {
	// The label keeps tests that run together from sharing layers, and removing each other's.
	return f.write(name, fmt.Sprintf("FROM %s\nLABEL test=%s\nUSER root\n%s", f.base(), f.request.ID, lines))
}

func (f *fixture) build(dockerfile string) (progress string, err error) {
	var out strings.Builder
	name, err := kind.buildImage(f.t.Context(), f.config, sdk.BuildRequest{ContextDir: f.dir + "/repo/.sandcastle", Dockerfile: dockerfile, Progress: &out})
	if err == nil && name != "sandcastle:"+f.request.ID {
		f.t.Errorf("the image is called %s", name)
	}
	return out.String(), err
}

func TestConventionalDockerfileBuildsRunsAndIsRemoved(t *testing.T) {
	f := newBuild(t, docker.Options{})
	f.dockerfile("repo/.sandcastle/"+kind.buildNames().Dockerfiles[0], conventional)
	for name, text := range map[string]string{"prompt.md": "", ".env": "KEY=dummy", "logs/1": "", "big": "", ".dockerignore": "big\n*file"} {
		f.write("repo/.sandcastle/"+name, text)
	}
	progress, err := f.build("")
	if err != nil || !strings.Contains(progress, "COPY . /context") {
		t.Fatalf("%v\n%s", err, progress)
	}
	f.create().want(sh("image-tool; touch made ~/made; ls -A /context"), "installed in the image\nprompt.md")

	name := "sandcastle:" + f.request.ID
	agent, _ := numericUser(f.inspect().Config.User)
	facts, err := kind.explain(t.Context(), f.config)
	for _, want := range []string{"engine: " + kind.Name, f.engine.endpoint.Host, "image: " + name + " (", "user: " + agent.String()} {
		if text := strings.Join(facts, "\n"); err != nil || !strings.Contains(text, want) || strings.Contains(facts[0], ", rootless") != rootless {
			t.Errorf("want %q in %q, %v", want, facts, err)
		}
	}
	_, _, err = kind.removeImage(t.Context(), f.config, "")
	wantFailure(t, err, sdk.FailureOther, "is in use")
	f.destroy()

	for _, want := range []bool{true, false} {
		if got, removed, err := kind.removeImage(t.Context(), f.config, ""); got != name || removed != want || err != nil {
			t.Errorf("got %s, %v, %v", got, removed, err)
		}
	}
	if _, err := f.engine.ImageInspect(t.Context(), adaptedName(name, agent)); !errdefs.IsNotFound(err) {
		t.Errorf("the home's layer is left: %v", err)
	}
	if facts, err := kind.explain(t.Context(), f.config); err != nil || !slices.Contains(facts, "image: "+name+", not built") {
		t.Errorf("got %q, %v", facts, err)
	}
}

func TestBuildForAnotherUserFromOutsideTheContext(t *testing.T) {
	f := newBuild(t, docker.Options{UID: new(501), GID: new(20)})
	f.write("repo/.sandcastle/prompt.md", "")
	_, err := f.build(f.dockerfile("elsewhere/recipe", "ARG AGENT_UID\nARG AGENT_GID\nUSER ${AGENT_UID}:${AGENT_GID}\n"))
	must(t, err)
	must(t, kind.check(t.Context(), f.config))
	if built, err := f.engine.ImageInspect(t.Context(), "sandcastle:"+f.request.ID); err != nil || built.Config.User != "501:20" {
		t.Errorf("got %+v, %v", built.Config, err)
	}
}

func TestFailedBuilds(t *testing.T) {
	f := newBuild(t, docker.Options{})
	f.write("repo/.sandcastle/prompt.md", "")
	// An engine keeps the layers of a failed build, so each fails at its first step.
	base := f.base()
	_, err := f.build(f.write("failing", "FROM "+base+"\nRUN seq 9000; echo last $((6*7)); exit 3\n"))
	wantFailure(t, err, sdk.FailureOther, "9000\nlast 42")
	if !kind.Podman {
		for _, line := range []string{"RUN --mount=type=cache,target=/x true", "COPY --chmod=755 prompt.md /", "RUN <<END\ntrue\nEND"} {
			_, err = f.build(f.write("modern", "FROM "+base+"\n"+line+"\n"))
			wantFailure(t, err, sdk.FailureOther, "docker buildx build --load -t sandcastle:"+f.request.ID)
		}
	}
	_, err = f.build("")
	wantFailure(t, err, sdk.FailureInvalid, "name one with --dockerfile")
	_, _, err = kind.removeImage(t.Context(), f.config, base)
	wantFailure(t, err, sdk.FailureInvalid, "is a digest")
}
