package provider

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/kubernetes"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestPowers(t *testing.T) {
	c := config{Repository: t.TempDir(), HostEnv: map[string]string{"HOME": "/absent"}}
	c.Options = kubernetes.Options{CPUs: 2, Memory: "4Gi", Disk: "20g", UID: new(7), Deadline: "1h", StartTimeout: "1h"}
	if all, err := powers(c); err != nil || len(all) > 0 {
		t.Errorf("limits ask for %q, %v", all, err)
	}

	write(t, c.Repository, "pod.yaml", "spec: {}")
	c.Options = kubernetes.Options{
		Kubeconfig: "~/config", Context: "prod", Namespace: "payments", Image: "img", ServiceAccount: "admin",
		RuntimeClass: "runc", Deadline: "900h", PodTemplate: "pod.yaml",
	}
	before, err := powers(c)
	must(t, err)
	want := []string{`"/absent/config"`, `"prod"`, `"payments"`, `"img"`, `"admin"`, `"runc"`, "900h", "pod.yaml"}
	if !slices.EqualFunc(before, want, strings.Contains) {
		t.Errorf("the powers are %q", before)
	}
	write(t, c.Repository, "pod.yaml", "spec: {hostPID: true}")
	if after, _ := powers(c); slices.Equal(before, after) {
		t.Error("a changed template asks for the same")
	}
}

func TestBadOptions(t *testing.T) {
	repository := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(repository, "pipe"), 0o600))
	write(t, repository, "huge", strings.Repeat("#", maxTemplate+1))
	for says, options := range map[string]kubernetes.Options{
		"inside the repository": {Kubeconfig: "kubeconfig"},
		"namespace":             {Namespace: "../default"},
		"uid is 0":              {UID: new(0)},
		"gid is -1":             {GID: new(-1)},
		"cpus":                  {CPUs: -1},
		"memory":                {Memory: "512"},
		"disk":                  {Disk: "lots"},
		"deadline":              {Deadline: "8"},
		"start_timeout":         {StartTimeout: "-1s"},
		"no such file":          {PodTemplate: "absent"},
		"not a regular file":    {PodTemplate: "pipe"},
		"the limit is":          {PodTemplate: "huge"},
	} {
		if _, err := powers(config{Options: options, Repository: repository}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v: got %v, want %q", options, err, says)
		}
	}
}

func TestGroupZeroIsNotTakenForNone(t *testing.T) {
	s, err := parse(config{Options: kubernetes.Options{Image: "img", GID: new(0)}})
	must(t, err)
	pod, err := s.pod(sdk.CreateRequest{ID: "id"})
	must(t, err)
	if group := pod.Spec.Containers[0].SecurityContext.RunAsGroup; group == nil || *group != 0 {
		t.Errorf("the group is %v", group)
	}
}

func TestTemplates(t *testing.T) {
	for _, text := range []string{
		"\ufeffspec:\r\n  nodeName: one\r\n", "---\nkind: Pod\nspec: {nodeName: one}\n---\n", `{"spec": {"nodeName": "one"}}`,
		"\xff\xfe" + strings.Join(strings.Split("spec: {nodeName: one}", ""), "\x00") + "\x00",
	} {
		if pod, err := parseTemplate([]byte(text)); err != nil || pod.Spec.NodeName != "one" {
			t.Errorf("%q: %v", text, err)
		}
	}
	for text, says := range map[string]string{
		"spec: {nodeSelecter: {}}":               "nodeSelecter",
		"kind: Job\nspec: {template: {}}":        "must be a Pod",
		"spec: {}\n---\nkind: NetworkPolicy":     "several documents",
		"---\n---\nspec: {nodeName: one}":        "several documents",
		"spec: {containers: [{name: postgres}]}": "initContainers",
		"spec: [":                                "line 1",
	} {
		if _, err := parseTemplate([]byte(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %q", text, err, says)
		}
	}
}

func TestChoosingTheCluster(t *testing.T) {
	home := t.TempDir()
	c := config{HostEnv: map[string]string{"HOME": home, "PWD": home}}
	fails(t, check(t.Context(), c), sdk.FailureUnavailable, "no cluster is chosen", home)

	write(t, home, ".kube/config", `
current-context: one
clusters: [{name: one, cluster: {server: "https://127.0.0.1:1"}}, {name: two, cluster: {server: "https://127.0.0.1:2"}}]
contexts: [{name: one, context: {cluster: one}}, {name: two, context: {cluster: two, namespace: agents}}]`)
	write(t, home, "switch", "current-context: two")
	expect := func(want string) {
		t.Helper()
		facts, err := explain(t.Context(), c)
		if got := strings.Join(facts, ", "); err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	expect("cluster: https://127.0.0.1:1, namespace: default, context: one")
	c.HostEnv["KUBECONFIG"] = "switch:.kube/config"
	expect("cluster: https://127.0.0.1:2, namespace: agents, context: two")
	c.Options = kubernetes.Options{Kubeconfig: "~/.kube/config", Namespace: "mine"}
	expect("cluster: https://127.0.0.1:1, namespace: mine, context: one")
	c.Options.Context = "three"
	fails(t, check(t.Context(), c), sdk.FailureUnavailable, `no context "three"`)
}
