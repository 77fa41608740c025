package conformance

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// fault is the one thing that the test's plugin does wrong.
type fault string

func (f fault) is(name fault) bool { return f == name }

func (f fault) pick(name fault, wrong, right string) string {
	if f == name {
		return wrong
	}
	return right
}

// TestMain makes this binary a plugin, when it is started as one through a link
// that is named after its fault.
func TestMain(m *testing.M) {
	if os.Getenv(wire.Handshake.MagicCookieKey) == "" {
		testenv.Main(m)
		return
	}
	dir, name := filepath.Split(os.Args[0])
	f := fault(name)
	sdk.Serve(service{f, sdk.BindMount, dir}.provider("shared"), service{f, sdk.Isolated, dir}.provider("isolated"), (&cliAgent{fault: f}).provider(), modelAgent)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func subjectWith(t *testing.T, provider string, f fault) Subject {
	self, err := os.Executable()
	must(t, err)
	subject := Subject{
		Plugin: filepath.Join(t.TempDir(), string(f)), Provider: provider,
		HostEnv: map[string]string{"HOME": t.TempDir(), "SERVICE_TOKEN": "the-key-of-the-service"},
	}
	must(t, os.Symlink(self, subject.Plugin))
	if provider == "shared" || provider == "isolated" {
		subject.Options = sdk.OptionsOf(serviceOptions{Native: filepath.Join(testenv.Bin(t), "sandcastle-plugin-native")})
	}
	return subject
}

func open(t *testing.T, subject Subject) *Suite {
	t.Helper()
	suite, err := Open(t.Context(), subject)
	must(t, err)
	t.Cleanup(func() { must(t, suite.Close(t.Context())) })
	return suite
}

func TestASoundProviderPassesAndNothingIsLeft(t *testing.T) {
	t.Parallel()
	for provider, wantSkipped := range map[string][]string{
		"shared":   {"tools", "root"},
		"isolated": {"root", "workspace-shared", "mounts-shared", "mounts-read-only", "mounts-fixed", "workspace-read-only", "images", "plugin-killed"},
		"cli":      nil,
		"model":    {"program-missing", "program-fails", "sandbox-lost", "program-prints-rubbish", "program-floods", "resume", "prepare", "interact", "locate-session"},
	} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			subject := subjectWith(t, provider, "sound")
			suite, err := Open(t.Context(), subject)
			must(t, err)
			var skipped []string
			for _, c := range suite.Cases() {
				switch outcome := suite.Run(t.Context(), c); outcome.Status {
				case Failed:
					t.Errorf("%s: %s", c.Name, outcome.Why)
				case Skipped:
					skipped = append(skipped, c.Name)
				}
			}
			must(t, suite.Close(t.Context()))
			if !slices.Equal(skipped, wantSkipped) {
				t.Errorf("skipped %q, want %q", skipped, wantSkipped)
			}
			if left, _ := filepath.Glob(filepath.Join(subject.Plugin, "..", "*", "record")); len(left) > 0 {
				t.Errorf("sandboxes are left: %q", left)
			}
		})
	}
}

// hangs is what the suite says of a fault that only time can show.
const hangs = "still waiting"

var faults = []struct {
	provider       string
	fault          fault
	caughtBy, says string
}{
	{"shared", "summary-of-two-lines", "describe", "line break"},
	{"shared", "powers-change", "validate", "the powers were"},
	{"shared", "fact-of-two-lines", "check", "line break"},
	{"shared", "home-in-workspace", "create", "the home is"},
	{"shared", "other-home", "workspace-and-home", "HOME is /"},
	{"isolated", "no-tools", "tools", "exit code was 127"},
	{"shared", "escapes", "host-hidden", "it sees"},
	{"shared", "key-in-sandbox", "host-secrets", "SERVICE_TOKEN is in the environment"},
	{"shared", "key-in-handle", "host-secrets", "SERVICE_TOKEN is in the handle"},
	{"shared", "root-ignored", "root", `want "0\n"`},
	{"shared", "exit-is-failure", "exit-codes", "it failed"},
	{"shared", "126-is-127", "cannot-run", "want 126"},
	{"shared", "signal-is-minus-one", "fatal-signal", "want 143"},
	{"shared", "arguments-as-text", "arguments", "its output"},
	{"shared", "arguments-cut", "long-argument", "65536 bytes of 122880"},
	{"shared", "first-variable-wins", "environment", "[first]"},
	{"shared", "dir-ignored", "working-folder", "cat mark"},
	{"shared", "one-at-a-time", "concurrent", hangs},
	{"shared", "streams-merged", "output", "its output"},
	{"shared", "output-as-text", "binary-streams", "its output"},
	{"shared", "input-never-ends", "input-ends", hangs},
	{"shared", "input-taken-first", "conversation", hangs},
	{"shared", "signals-ignored", "input-never-read", hangs},
	{"shared", "output-cut", "slow-reader", "had 1048576 bytes"},
	{"shared", "input-cut", "bulk", "10485760"},
	{"shared", "signals-ignored", "signals", hangs},
	{"shared", "signals-ignored", "signals-reach-descendants", hangs},
	{"shared", "escapes", "kill", hangs},
	{"shared", "escapes", "stream-breaks", hangs},
	{"shared", "children-always-kept", "children-end", hangs},
	{"shared", "children-never-kept", "children-kept", hangs},
	{"shared", "terminal-ignored", "terminal", "size 31 97"},
	{"shared", "resizes-ignored", "terminal-resize", hangs},
	{"shared", "workspace-not-shared", "workspace-shared", "its output"},
	{"shared", "mounts-ignored", "mounts-shared", "exit code was 1"},
	{"shared", "mounts-writable", "mounts-read-only", "it wrote to locked/file"},
	{"shared", "mounts-ignored", "mounts-fixed", "it moved locked"},
	{"shared", "mounts-ignored", "workspace-read-only", "it wrote to from-host"},
	{"shared", "network-mode-ignored", "network-none", "the host's loopback"},
	{"shared", "open-is-none", "network-open", "it has no network"},
	{"shared", "end-ignored", "tunnel-streams", hangs},
	{"shared", "one-tunnel", "tunnels-apart", hangs},
	{"shared", "any-port", "tunnel-ports", "opened twice"},
	{"shared", "listens-on-host", "tunnel-without-network", hangs},
	{"shared", "tmp-unbounded", "limits", "filled /tmp"},
	{"shared", "list-empty", "list", hangs},
	{"shared", "url-without-scheme", "ports", "the URL is"},
	{"shared", "always-removed", "images", "true and then true"},
	{"isolated", "one-workspace", "sandboxes-apart", "the other's file"},
	{"shared", "escapes", "destroy", "still running after Destroy"},
	{"shared", "failure-is-success", "destroy", "gave exit code 0"},
	{"shared", "destroy-needs-sandbox", "destroy-again", "there is no sandbox"},
	{"shared", "destroy-needs-sandbox", "destroy-unknown", "there is no sandbox"},
	{"shared", "destroy-does-nothing", "list-destroyed", hangs},
	{"shared", "attach-replaces", "attach-destroyed", "succeeded; want FAILURE_CLASS_GONE"},
	{"shared", "escapes", "plugin-ends", hangs},
	{"isolated", "ends-with-connection", "plugin-ends", "there is no sandbox"},
	{"shared", "escapes", "plugin-killed", hangs},
	{"shared", "destroy-needs-handle", "destroy-after-crash", "succeeded; want FAILURE_CLASS_GONE"},
	{"shared", "attach-loses-home", "attach-later", "No such file"},
	{"isolated", "needs-state-dir", "attach-later", "no such file"},
	{"shared", "listed-without-handle", "attach-beside", "the handle is corrupt"},
	{"shared", "ends-with-connection", "detach", "there is no sandbox"},
	{"shared", "extend-does-nothing", "extend", "after Extend by 20m"},

	{"cli", "program-not-named", "program-missing", "does not name"},
	{"cli", "always-succeeds", "program-missing", "succeeded"},
	{"cli", "always-succeeds", "program-fails", "succeeded"},
	{"cli", "always-succeeds", "sandbox-lost", "succeeded"},
	{"cli", "usage-below-zero", "program-fails", "below zero"},
	{"cli", "parser-panics", "program-prints-rubbish", "neither with OK nor with a Failure"},
	{"cli", "parser-panics", "program-floods", "neither with OK nor with a Failure"},
	{"cli", "prompt-echoed", "own-words", "is the task"},
	{"cli", "prompt-in-argument", "big-prompt", "in the arguments"},
	{"cli", "prompt-cut", "big-prompt", "not its end"},
	{"cli", "key-in-argument", "secrets", "secret in its arguments"},
	{"cli", "key-in-event", "secrets", "the event"},
	{"cli", "key-in-failure", "secrets", "the failure has a secret"},
	{"cli", "cancel-panics", "cancel", "in the next run"},
	{"cli", "one-at-a-time", "concurrent", hangs},
	{"cli", "resume-ignored", "resume", "no command was told"},
	{"cli", "key-not-secret", "traits", "AGENT_KEY"},
	{"cli", "url-for-host", "traits", "not a host"},
	{"cli", "file-outside-home", "prepare", "../settings"},
	{"cli", "first-prompt-lost", "interact", "does not carry the prompt"},
	{"cli", "first-prompt-quoted", "interact", "128 KiB"},
	{"cli", "relative-session", "locate-session", "the path on the host"},
}

func TestEachFaultIsCaughtByItsCase(t *testing.T) {
	t.Parallel()
	for _, f := range faults {
		t.Run(f.caughtBy+"/"+string(f.fault), func(t *testing.T) {
			t.Parallel()
			subject := subjectWith(t, f.provider, f.fault)
			if f.says == hangs {
				subject.Patience = 2 * time.Second
			}
			suite := open(t, subject)
			cases := suite.Cases()
			c := cases[slices.IndexFunc(cases, func(c Case) bool { return c.Name == f.caughtBy })]
			outcome := suite.Run(t.Context(), c)
			if outcome.Status != Failed || !strings.Contains(outcome.Why, f.says) || !strings.HasSuffix(outcome.Why, c.Demand) {
				t.Errorf("%s, want a failure that says %q and then the demand:\n%s", outcome.Status, f.says, outcome.Why)
			}
		})
	}
}

func TestAnAgentThatCallsItsModelReachesOnlyTheSuite(t *testing.T) {
	t.Parallel()
	suite := open(t, subjectWith(t, "model", "sound"))
	r := suite.newRun()
	must(t, suite.invoke(t.Context(), r, exitsWith(0, "", "")))
	if want := "401 Unauthorized, and the proxy is " + suite.noModel.url; r.err == nil || r.err.Error() != want {
		t.Errorf("the run ended with %v, want %q", r.err, want)
	}
}

func TestABadSubjectIsRefused(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(*Subject){
		"no plugin is there":    func(s *Subject) { s.Plugin += "-missing" },
		`"cli"`:                 func(s *Subject) { s.Provider = "clu" },
		`unknown option "size"`: func(s *Subject) { s.Options = sdk.Options{"size": []byte("1")} },
	} {
		subject := subjectWith(t, "cli", "sound")
		spoil(&subject)
		if _, err := Open(t.Context(), subject); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
