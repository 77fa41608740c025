package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The folder follows the TypeScript tool's conventions, and no flag helps it.
func TestAnExistingSandcastleFolderWorksUnchanged(t *testing.T) {
	inEachContainer(t, func(t *testing.T, w *world) {
		base := w.image
		name := "My Repo " + filepath.Base(filepath.Dir(w.dir))[max(0, len(filepath.Base(filepath.Dir(w.dir)))-9):]
		must(t, os.Rename(w.repo, filepath.Join(w.home, name)))
		w.repo, w.sandbox = filepath.Join(w.home, name), nil
		image := "sandcastle:" + strings.ToLower(strings.ReplaceAll(name, " ", "-"))
		file := map[string]string{"docker": "Dockerfile", "podman": "Containerfile"}[w.container]
		// The label keeps its layers apart from those that another test builds and removes.
		w.write(".sandcastle/"+file, "FROM "+base+"\nLABEL test="+image+`
USER root
ARG AGENT_UID=1000
ARG AGENT_GID=1000
COPY . /context
RUN groupmod -o -g $AGENT_GID agent && usermod -o -u $AGENT_UID -g $AGENT_GID agent
USER ${AGENT_UID}:${AGENT_GID}
RUN mkdir -p /home/agent/.local/bin && printf '#!/bin/sh\necho from the image\n' > /home/agent/.local/bin/tool && chmod +x /home/agent/.local/bin/tool
ENV PATH="/home/agent/.local/bin:$PATH"
WORKDIR /home/agent
ENTRYPOINT ["sleep", "infinity"]
`)
		w.write(".sandcastle/.env", "# keys\nGH_TOKEN=\nGREETING=\"a\\tb\"\n")
		w.write(".sandcastle/.gitignore", ".env\nlogs/\nworktrees/\n")
		w.write(".sandcastle/prompt.md", "# Context\n\n!`git log --format=%s -1`\n\n<!-- !`exit 1` -->\nOn {{SOURCE_BRANCH}}.\n")
		w.sh("git add .; git commit -qm sandcastle")
		w.env = append(w.env, "GH_TOKEN=1")
		run := func() *outcome {
			return w.sandcastle("run", "--json", "--network-mode", "none", "--agent", "command", "--agent-opt", "run="+prelude+`cat; tool; echo "$GH_TOKEN$GREETING"; ls -A /context; C f`)
		}
		run().failed("sandcastle " + w.container + " build-image")

		built := w.sandcastle(w.container, "build-image").done("COPY . /context")
		contains(t, built.stdout, image)
		o := run().merged(1)
		contains(t, o.Stdout, "\nsandcastle\n", "On main.", "from the image", "1a\tb", "prompt.md")
		lacks(t, o.Stdout, ".env", "logs")

		contains(t, w.sandcastle(w.container, "remove-image").done().stdout, "Removed", image)
		contains(t, w.sandcastle(w.container, "remove-image").done().stdout, "no image")
		w.expectTidy("main")
	})
}

func TestBuildImageFlagsAndFailures(t *testing.T) {
	w := newWorld(t).withDocker()
	base, image := w.image, "sandcastle-e2e:"+strings.ToLower(filepath.Base(filepath.Dir(w.dir)))
	w.sandcastle("docker", "build-image").refused("Dockerfile")
	w.sandcastle("native", "build-image").refused("uses no images")
	w.sandcastle("dokcer", "build-image").refused(`did you mean "docker"`)

	w.write("other/file", "FROM "+base+"\nRUN echo its trouble; exit 3\n")
	w.sandcastle("docker", "build-image", "--dockerfile", "other/file", "--image-name", image).exited(1, "its trouble")
	w.write("other/file", "FROM "+base+"\nCOPY a.txt /copied\n")
	w.sandcastle("docker", "build-image", "--dockerfile", "other/file", "--image-name", image).done()
	equal(t, "the copied file", w.run("cat /copied", "--sandbox-opt", "image="+image).done().Stdout, "a\n")
	contains(t, w.sandcastle("docker", "remove-image", "--image-name", image).done().stdout, "Removed")
}
