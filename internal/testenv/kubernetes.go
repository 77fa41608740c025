package testenv

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Namespace is a test's own part of the test cluster. It enforces the Restricted
// Pod Security Standard.
type Namespace struct {
	Name string
	// Kubeconfig logs in with the role that the project ships, and with no other.
	Kubeconfig string
	// Server, Authority and Token are what Kubeconfig says.
	Server, Authority, Token string
	// Image runs as 1000:1000, and Image+"-root" as root.
	Image string

	t       testing.TB
	kubectl []string
}

// Kubernetes makes a namespace that lasts as long as the test.
func Kubernetes(t testing.TB) *Namespace {
	t.Helper()
	const need = "a Kubernetes cluster: scripts/engines/kubernetes"
	n := &Namespace{
		t: t, Name: "test-" + strings.ToLower(rand.Text()[:10]), Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"),
		Image: Setting(t, "SANDCASTLE_TEST_KUBERNETES_IMAGE", need),
	}
	admin := Setting(t, "SANDCASTLE_TEST_KUBECONFIG", need)
	n.kubectl = []string{Setting(t, "SANDCASTLE_TEST_KUBECTL", need), "--kubeconfig", admin, "--cache-dir", filepath.Join(filepath.Dir(admin), "cache"), "--namespace", n.Name}

	role, err := os.ReadFile(filepath.Join(Root(), "plugins", "kubernetes", "rbac.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	n.Create(fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}\n---\n%s", n.Name, role))
	t.Cleanup(func() { n.Admin("delete", "namespace", n.Name, "--wait=false") })
	n.Admin("wait", "--for=create", "serviceaccount/default", "--timeout=2m")
	n.Token = n.Admin("create", "token", "sandcastle")
	n.Server, n.Authority, _ = strings.Cut(n.Admin("config", "view", "--output=jsonpath={..server} {..certificate-authority}"), " ")
	n.Login(fmt.Sprintf("{token: %q}", n.Token))
	return n
}

// Login writes Kubeconfig, with this YAML for its user.
func (n *Namespace) Login(user string) {
	n.t.Helper()
	text := fmt.Sprintf(`current-context: test
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
contexts: [{name: test, context: {cluster: test, user: test, namespace: %s}}]
users: [{name: test, user: %s}]
`, n.Server, n.Authority, n.Name, user)
	if err := os.WriteFile(n.Kubeconfig, []byte(text), 0o600); err != nil {
		n.t.Fatal(err)
	}
}

// Admin runs kubectl as the cluster's administrator, and returns its trimmed output.
func (n *Namespace) Admin(args ...string) string {
	n.t.Helper()
	return n.Feed("", args...)
}

// Create makes what a manifest describes.
func (n *Namespace) Create(manifest string) {
	n.t.Helper()
	n.Feed(manifest, "create", "--validate=false", "--filename=-")
}

// Feed is Admin with an input.
func (n *Namespace) Feed(input string, args ...string) string {
	n.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(n.kubectl[0], slices.Concat(n.kubectl[1:], args)...)
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{}, strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		n.t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Pods names the pods that exist, one to a line.
func (n *Namespace) Pods() string {
	n.t.Helper()
	return n.Admin("get", "pods", "--output=name")
}
