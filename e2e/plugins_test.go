package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

func (w *world) withOutsidePlugin() *world {
	must(w.t, os.MkdirAll(w.path("../plugins"), 0o755))
	must(w.t, os.Symlink(built(w.t, "./e2e/testdata/sandcastle-plugin-outside"), w.path("../plugins/sandcastle-plugin-outside")))
	w.env = append(w.env, "SANDCASTLE_PLUGIN_PATH="+w.path("../plugins"), "HOST_SECRET=value")
	return w
}

func TestAThirdPartysAgentDrivesTheSandbox(t *testing.T) {
	w := newWorld(t).withOutsidePlugin()
	o := w.sandcastle("run", "--json", "--prompt", "p", "--agent", "juggler", "--agent-opt", "times=4").done()
	equal(t, "its words", o.Stdout, strings.Repeat("true 7\n", 4)+"context canceled, with 0 host variables")
	w.expectTidy("main")
}

func TestARateLimitIsWaitedOutUntilItsStatedEnd(t *testing.T) {
	w := newWorld(t).withOutsidePlugin()
	p := w.launch("", "run", "--prompt", "p", "--agent", "limited")
	w.eventually("the wait", func() bool { return strings.Contains(p.stderr.String(), "going on at") })
	p.signal(syscall.SIGINT).wait().exited(130, "in 3h", "asking the model: come back later")
}

func TestAThirdPartysSandboxGetsTheImageCommands(t *testing.T) {
	w := newWorld(t).withOutsidePlugin()
	equal(t, "the build", w.sandcastle("-C", ".", "faraway", "build-image", "--image-name", "x", "--sandbox-opt", "times=2").done("step step").stdout, "Built far/x\n")
	equal(t, "the removal", w.sandcastle("faraway", "remove-image", "--image-name", "x").done().stdout, "Removed far/x\n")
	w.run("true", "--sandbox", "faraway", "--strategy", "head").refused("cannot work in yours")
}

func TestTheDefaultSandboxFallsToDockerAndSaysSo(t *testing.T) {
	w := newWorld(t).withDocker()
	if os.Getuid() != 0 {
		testenv.Missing(t, "root")
	}
	// Like a container, bwrap masks parts of /proc, which rules the native sandbox out.
	w.sh("docker tag " + w.image + " sandcastle:fallback; mv ../repo ../fallback")
	w.repo = w.path("../fallback")
	said := w.sh(testenv.Program(t, "bwrap") + " --dev-bind / / --unshare-pid --proc /proc " + w.program() +
		" run --network-mode none --agent command --agent-opt run=true --prompt p 2>&1; docker rmi sandcastle:fallback")
	contains(t, said, "command in docker", "using docker instead of the sandbox native")
}

func TestTheCLIAndTheLibraryLinkNoProvider(t *testing.T) {
	t.Parallel()
	for _, system := range []string{"linux", "darwin"} {
		list := goCommand("list", "-deps", "./cmd/sandcastle", "./core")
		list.Env = slices.Concat(list.Env, []string{"GOOS=" + system})
		out, err := list.Output()
		must(t, err)
		contains(t, string(out), "sandcastle/plugins/sdk\n")
		// The tools and checkpoints need only the SDK.
		allowed := regexp.MustCompile(`sandcastle/plugins/(sdk|agents/builtin/(tools|checkpoint|internal/inside))\n`)
		lacks(t, allowed.ReplaceAllString(string(out), ""), "sandcastle/plugins/", "internal/manual",
			"docker", "moby", "containerd", "opencontainers", "podman", "k8s.io", "kubernetes",
			"anthropic", "openai", "genai", "generative-ai", "cloud.google.com", "aws-sdk", "azure-sdk", "ollama",
			"vercel", "daytona", "e2b")
	}
}

func TestALockFileCannotBringBackAVersionThatWasReplaced(t *testing.T) {
	w := newWorld(t)
	w.write("../old/acme", w.pluginScript("old"))
	w.write("../new/acme", w.pluginScript("new"))
	w.plugin("install", "--pin", "../old/acme").done()
	w.plugin("remove", "acme").done()
	w.plugin("install", "../old/acme").done()
	w.juggle().done()
	w.plugin("install", "../new/acme").done()
	w.marks()

	w.juggle().refused("differs", "run `sandcastle plugin install`")
	equal(t, "what ran unasked", w.marks(), "")
	w.plugin("install", "--yes").done("old/acme")
	w.juggle().done()
	equal(t, "what ran", w.marks(), "old")
}

func TestALinkToAPluginInTheRepositoryIsNotFollowed(t *testing.T) {
	w := newWorld(t)
	w.write("tools/acme", w.pluginScript("ran"))
	w.sh("mkdir ../links; ln -s " + w.path("tools/acme") + " ../links/sandcastle-plugin-acme")
	w.env = append(w.env, "SANDCASTLE_PLUGIN_PATH="+w.path("../links"))
	w.juggle().refused("inside the repository")
	lacks(t, w.plugin("list").done().stdout, "acme")
	equal(t, "what ran", w.marks(), "")
}

func TestABrokenPluginIsNamedWhenAProviderIsNotFound(t *testing.T) {
	w := newWorld(t)
	w.write(pluginStore+"/sandcastle-plugin-acme", "#!/bin/sh\necho 'its own trouble' >&2; echo '1|2|unix|/none|grpc'\n")
	w.juggle().refused(`unknown agent "juggler"`, "sandcastle-plugin-acme", "too new", "its own trouble")
	w.plugin("info", "juggler").refused("sandcastle-plugin-acme", "too new", "its own trouble")
}

func TestAPluginThatWritesInItsOwnFolderIsNotPinned(t *testing.T) {
	w := newWorld(t)
	w.write("../acme", strings.Replace(w.pluginScript("ran"), "exec", `: > "$0.cache"; exec`, 1))
	w.plugin("install", "--pin", "../acme").refused("changed its own files")
	equal(t, "there is a lock file", w.exists(pluginLock), false)
	w.expectNoPlugins()
	w.plugin("install", "../acme").done()
}
