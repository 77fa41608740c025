package e2e

import (
	"fmt"
	"net/url"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// clusterWorld is a world whose user has the shipped role in a namespace of their own.
type clusterWorld struct {
	*world
	cluster *testenv.Namespace
}

func (w *world) withKubernetes() clusterWorld {
	cluster := testenv.Kubernetes(w.t)
	w.env = append(w.env, "KUBECONFIG="+cluster.Kubeconfig)
	w.sandbox = []string{"--sandbox", "kubernetes", "--sandbox-opt", "image=" + cluster.Image, "--network-mode", "open"}
	return clusterWorld{w, cluster}
}

// goOn ends the PAUSE of the agent in a pod.
func (w clusterWorld) goOn(pod string) {
	w.cluster.Admin("exec", pod, "--", "touch", "/sandcastle/workspace/.go-on")
}

func (w clusterWorld) expectNoPod() {
	w.t.Helper()
	equal(w.t, "the pods", w.cluster.Pods(), "")
}

func TestAKubernetesRunIsMerged(t *testing.T) {
	w := newWorld(t).withKubernetes()
	const secret = "the-value-of-a-secret"
	p := w.start(`image-tool; cat a.txt; printf %s "$TOKEN" | wc -c; C f; PAUSE`, "--env", "TOKEN="+secret).paused()
	lacks(t, w.cluster.Admin("get", "pods", "--output=json"), secret)
	w.goOn(w.cluster.Pods())
	equal(t, "the agent's words", p.wait().merged(1).Stdout, "installed in the image\na\n21\npaused\n")
	w.expect("cat f", "x")
	w.expectTidy("main")
	w.expectNoPod()
}

func TestSixteenKubernetesRunsAtOnce(t *testing.T) {
	w := newWorld(t).withKubernetes()
	runs := make([]*process, 16)
	for i := range runs {
		// PAUSE looks too often for so many.
		runs[i] = w.start(fmt.Sprintf("C f%d; echo paused; until [ -e .go-on ]; do sleep 1; done; rm .go-on", i))
	}
	for _, p := range runs {
		p.paused()
	}
	pods := strings.Fields(w.cluster.Pods())
	equal(t, "the number of pods", len(pods), len(runs))
	for _, pod := range pods {
		w.goOn(pod)
	}
	for _, p := range runs {
		p.wait().merged(1)
	}
	w.expect("ls f* | wc -l", "16")
	w.expectTidy("main")
	w.expectNoPod()
}

func TestAKubernetesPodThatEndsTakesOneIteration(t *testing.T) {
	t.Parallel()
	for says, c := range map[string]struct {
		options []string
		// script ends the pod, which is otherwise deleted.
		script string
	}{
		"was deleted": {},
		"was evicted": {[]string{"disk=20m"}, "head -c 30M /dev/zero >/tmp/big"},
		// Cgroup v2 kills the whole container, and v1 only its likeliest process.
		"ran out of memory": {[]string{"memory=96m", "cpus=0.5"}, "echo 1000 >/proc/1/oom_score_adj; tail /dev/zero"},
	} {
		t.Run(says, func(t *testing.T) {
			w := newWorld(t).withKubernetes()
			for _, option := range c.options {
				w.sandbox = append(w.sandbox, "--sandbox-opt", option)
			}
			p := w.start("C f$SANDCASTLE_ITERATION; [ -e f3 ] || exit 0; echo paused\n"+c.script+"\nsleep 1000", "--max-iterations", "5")
			if c.script == "" {
				p.paused()
				w.cluster.Admin("delete", w.cluster.Pods(), "--wait=false")
			}
			o := p.wait().failed("the pod "+w.cluster.Name+"/sandcastle-", says).committed(2)
			w.expect("git log --format=%s "+o.Branch, "f2\nf1\nfirst")
			w.expectNoPod()
		})
	}
}

func TestAKubernetesPodThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	for says, options := range map[string][]string{
		"cannot be pulled": {"image=localhost:1/absent"},
		"Insufficient cpu": {"cpus=9000", "start_timeout=10s"},
		"exceeded quota":   nil,
	} {
		t.Run(says, func(t *testing.T) {
			w := newWorld(t).withKubernetes()
			for _, option := range options {
				w.sandbox = append(w.sandbox, "--sandbox-opt", option)
			}
			if options == nil {
				w.cluster.Admin("create", "quota", "none", "--hard=pods=0")
				w.cluster.Admin("wait", "quota/none", "--for=jsonpath={.status.used.pods}=0", "--timeout=2m")
			}
			w.run("C f").failed(says)
			w.expectTidy("main")
			w.expectNoPod()
		})
	}
}

func TestWorkInAKubernetesPodSurvivesItsHost(t *testing.T) {
	w := newWorld(t).withKubernetes()
	w.start("C f; echo edit > e; PAUSE", "--branch", "x").paused().signal(syscall.SIGKILL).wait()
	w.sandcastle("version").done("its commits (1) are on x")
	w.expect("cat .sandcastle/worktrees/x-*/e", "edit")
	w.expectNothingRunning()
	w.expectNoPod()
}

func TestAHostInsideKubernetes(t *testing.T) {
	w := newWorld(t).withKubernetes()
	w.cluster.Create(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "host"}, "spec": {
		"serviceAccountName": "sandcastle", "terminationGracePeriodSeconds": 1,
		"securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
		"containers": [{"name": "host", "image": %q, "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}]}}`, w.cluster.Image))
	w.cluster.Admin("wait", "pod/host", "--for=condition=Ready", "--timeout=3m")
	files, err := w.command("tar", "-c", "-C", w.home, "repo", ".gitconfig", "-C", testenv.Bin(t),
		"sandcastle", "sandcastle-plugin-agents", "sandcastle-plugin-kubernetes", "sandcastle-guest-linux-"+runtime.GOARCH).Output()
	must(t, err)
	// With no kube-proxy, the address that a pod is given for the API leads nowhere.
	server, err := url.Parse(w.cluster.Server)
	must(t, err)
	run := []string{"exec", "--stdin", "host", "--", "env", "KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port(),
		"sh", "-ec", `cd; tar -x; cd repo; ../sandcastle "$@" >&2; git log --format=%s`, "sh"}
	equal(t, "the commits", w.cluster.Feed(string(files), append(run, w.agentArgs("C f")...)...), "f\nfirst")
	equal(t, "the pods", w.cluster.Pods(), "pod/host")
}

func TestARepositoryNeedsTrustToUseKubernetes(t *testing.T) {
	w := newWorld(t).withKubernetes()
	w.write(".sandcastle/config.toml", fmt.Sprintf("[sandbox]\nname = \"kubernetes\"\nimage = %q\n", w.cluster.Image))
	w.sandbox = []string{"--network-mode", "open"}
	w.run("true").refused("inside your cluster", "sandcastle trust")
	w.run("true", "--trust").done()
}
