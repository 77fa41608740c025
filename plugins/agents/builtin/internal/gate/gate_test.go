package gate_test

import (
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/gate"
)

func judge(t *testing.T, rules gate.Rules, want gate.Verdict, commands ...string) {
	t.Helper()
	for _, command := range commands {
		if got, reason := rules.Judge(gate.Call{Tool: "bash", Command: command, Workspace: "/w"}); got != want {
			t.Errorf("%.80q: %s by %s, want %s", command, got, reason, want)
		}
	}
}

func TestARuleThatForbidsIsReadWidely(t *testing.T) {
	rules := gate.Rules{Deny: []gate.Rule{{Command: "git push"}, {Path: "secrets/"}}}
	judge(t, rules, gate.Deny,
		"git push", "make && git push origin", "echo $(git push)", "git -C sub push", `"git" pu\sh`, "/usr/bin/git push",
		"X=1 env -i git push", "bash -lc 'git push'", "eval git push", "if true; then (git push) fi",
		"cat secrets/key", "cat /w/a/Secrets/key", "wc < secrets/key", "tar --file=secrets/key")
	judge(t, rules, gate.Ask, "$GIT push", "git $verb", `sh -c "$script"`, "echo 'unclosed", strings.Repeat("a ", 1<<18))
	judge(t, rules, gate.Allow, "git status", "git commit -m 'git push'", "echo git push", "git log push", "cat my-secrets", "echo $HOME")
}

func TestARuleThatAllowsIsReadNarrowly(t *testing.T) {
	rules := gate.Rules{Allow: []gate.Rule{{Command: "go test"}, {Command: "head"}}, Default: gate.Ask}
	judge(t, rules, gate.Allow, "go test ./...", "go test 2>&1 | head -5", "go test >/dev/null && head < f")
	judge(t, rules, gate.Ask,
		"go build", "go testing", "go", "go test; rm f", "go test $(rm f)", "go test > f", "PATH=. go test", "./go test",
		"head() { go test; }", "go test ${x:=y}", "# nothing")
}

func TestPathsAreMatchedAsInGitignore(t *testing.T) {
	for glob, paths := range map[string]map[string]bool{
		"*.md":    {"a.md": true, "docs/b/a.md": true, "a.mdx": false, "A.MD": false},
		"docs/**": {"docs/a/b": true, "/w/docs/a": true, "src/docs/a": false, "docs/../a": false},
		"/top":    {"top": true, "top/a": true, "a/top": false},
	} {
		rules := gate.Rules{Allow: []gate.Rule{{Tool: "*_file", Path: glob}}, Default: gate.Deny}
		for path, want := range paths {
			if got, _ := rules.Judge(gate.Call{Tool: "edit_file", Paths: []string{path}, Workspace: "/w"}); (got == gate.Allow) != want {
				t.Errorf("%s under %s: %s", path, glob, got)
			}
		}
	}
}

func TestRulesThatCannotWorkAreRefused(t *testing.T) {
	for says, rules := range map[string]gate.Rules{
		"give allow, ask or deny": {Default: "never"},
		"is empty":                {Deny: []gate.Rule{{Tool: "bash", Command: " "}}},
		"malformed glob":          {Ask: []gate.Rule{{Path: "[a"}}},
		"drop the path":           {Allow: []gate.Rule{{Command: "rm", Path: "tmp"}}},
	} {
		if err := rules.Check(); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v: %v, want an error that says %q", rules, err, says)
		}
	}
}
