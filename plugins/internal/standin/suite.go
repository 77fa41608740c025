package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	"github.com/sandcastle-go/sandcastle/plugins/sdk/conformance"
)

// Subject is a hosted provider, whose plugin is built in bin/.
type Subject struct {
	Provider string
	// Key is the host variable that holds the secret.
	Key string
	// Start starts the stand-in, and says what aims the provider at it.
	Start func(t *testing.T) Target
}

// Target is where a provider is aimed. Its zero value is the live service.
type Target struct {
	Cloud   *Cloud
	Options sdk.Options
	HostEnv map[string]string
}

// Test runs the conformance suite, a whole run and the scenarios against the stand-in.
// If SANDCASTLE_TEST_LIVE is the provider's name, it runs the first two against the
// service itself instead, with the host's own variables.
func Test(t *testing.T, s Subject) {
	all := scenarios
	if os.Getenv("SANDCASTLE_TEST_LIVE") == s.Provider {
		if os.Getenv(s.Key) == "" {
			t.Fatalf("the live service was asked for, but %s is not set", s.Key)
		}
		all, s.Start = nil, func(*testing.T) Target { return Target{} }
	}
	t.Run("conformance", func(t *testing.T) {
		t.Parallel()
		target := s.Start(t)
		conformance.Test(t, conformance.Subject{Plugin: s.plugin(t), Provider: s.Provider, Options: target.Options, HostEnv: target.HostEnv})
	})
	t.Run("run", func(t *testing.T) {
		t.Parallel()
		testRun(t, s, s.Start(t))
	})
	for name, scenario := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(NewHost(t, s, s.Start(t)))
		})
	}
}

func (s Subject) plugin(t *testing.T) string {
	return filepath.Join(testenv.Bin(t), "sandcastle-plugin-"+s.Provider)
}

// testRun has a repository that travels in parts both ways.
func testRun(t *testing.T, s Subject, target Target) {
	dir := t.TempDir()
	env := []string{"PATH=/usr/local/bin:/usr/bin:/bin"}
	if target.Cloud == nil {
		env = os.Environ()
	}
	env = append(env, "HOME="+dir, "GIT_CONFIG_NOSYSTEM=1")
	for name, value := range target.HostEnv {
		env = append(env, name+"="+value)
	}
	run := func(argv ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = filepath.Join(dir, "repo"), env
		return output(t, cmd)
	}
	must(t, os.Mkdir(filepath.Join(dir, "repo"), 0o755))
	run("sh", "-ec", `git config --global user.name Tester; git config --global user.email tester@example.com
git init -qb main; head -c 5000000 /dev/urandom >in; git add in; git commit -qm first`)

	argv := []string{
		filepath.Join(testenv.Bin(t), "sandcastle"), "run", "--json", "--sandbox", s.Provider, "--prompt", "the task", "--agent", "command",
		"--agent-opt", `run=cat >prompt; cksum <in >in.sum; head -c 5000000 /dev/urandom >out; cksum <out >out.sum; git add -A; git commit -qm work; git rev-parse HEAD`,
	}
	for name, value := range target.Options {
		text := string(value)
		_ = json.Unmarshal(value, &text) // Anything but a string stays JSON.
		argv = append(argv, "--sandbox-opt", name+"="+text)
	}
	var result struct{ Status, Merge, Stdout string }
	must(t, json.Unmarshal([]byte(run(argv...)), &result))
	if result.Status != "completed" || result.Merge != "merged" {
		t.Fatalf("got %+v", result)
	}
	want := fmt.Sprintf("%s\nthe task", strings.TrimSpace(result.Stdout))
	if got := run("sh", "-ec", `git rev-parse main; cat prompt; cksum <in | cmp - in.sum; cksum <out | cmp - out.sum; git status --porcelain`); got != want {
		t.Errorf("the host has %q; want %q", got, want)
	}
	if c := target.Cloud; c != nil && (len(c.Machines()) > 0 || len(c.Requests(Download)) == 0) {
		t.Errorf("%d sandboxes are left, after %d downloads", len(c.Machines()), len(c.Requests(Download)))
	}
}

// RunSDK runs a JavaScript module that can import the makers' own SDKs, with no
// variables but env. It must aim them at the stand-in, and throw if that is wrong.
func RunSDK(t *testing.T, module string, env ...string) {
	t.Helper()
	dir := testenv.Setting(t, "SANDCASTLE_TEST_CLOUD_SDKS", "the SDKs of scripts/engines/cloud-sdks")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	node := exec.CommandContext(ctx, testenv.Program(t, "node"), "--input-type=module")
	node.Dir, node.Stdin, node.Env = dir, strings.NewReader(module), append([]string{"HOME=" + t.TempDir()}, env...)
	output(t, node)
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}
