package builtin_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	script "github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/hostbox"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

func TestDenyBeatsAskWhichBeatsAllow(t *testing.T) {
	r := newRig(t, builtin.Anthropic)
	box := hostbox.New(t)
	r.Sandbox = box
	r.Permissions = builtin.Permissions{
		Allow: []builtin.Rule{{Command: "touch"}},
		Ask:   []builtin.Rule{{Command: "touch asked-*"}},
		Deny:  []builtin.Rule{{Path: "*-denied"}}, Default: builtin.Deny,
	}
	replies := []script.Reply{together(
		script.Run("touch allowed"), script.Run("touch asked-yes"), script.Run("touch asked-no"), script.Run("touch asked-denied"),
		script.Use("write_file", `{"path":"by-default","content":""}`), script.Use("list", "{}"),
	), script.Say("Done.")}
	verdicts := func() string {
		var all []string
		for _, result := range r.results() {
			all = append(all, fmt.Sprint(!strings.Contains(result.Text, "permission denied")))
		}
		return strings.Join(all, " ")
	}

	r.says(replies...).run()
	equal(t, "what ran unattended", verdicts(), "true false false false false true")
	contains(t, r.results()[1].Text, "nobody is there to approve it")
	box.Expect("ls", "allowed")

	var asked []string
	r.Approve = func(_ context.Context, call builtin.Approval) (bool, error) {
		asked = append(asked, call.Command)
		return strings.HasSuffix(call.Command, "yes"), nil
	}
	r.says(replies...).run()
	equal(t, "the questions", strings.Join(asked, "; "), "touch asked-yes; touch asked-no")
	box.Expect("ls", "allowed\nasked-yes")

	r.Approve = func(context.Context, builtin.Approval) (bool, error) {
		return true, errors.New("the window was closed")
	}
	r.says(script.Run("touch asked-again")).fails("the window was closed")
	box.Expect("ls", "allowed\nasked-yes")
}

func TestARuleAboutAPathHoldsUnderOtherNames(t *testing.T) {
	r := newRig(t, builtin.OpenAI)
	box := hostbox.New(t)
	box.Sh("mkdir sub; echo private > .env; ln -s .env link")
	r.Sandbox, r.Permissions.Deny = box, []builtin.Rule{{Path: ".env"}}
	var calls []script.Reply
	for _, name := range []string{".env", "./sub/../.env", box.Dir + "/.env", "link"} {
		calls = append(calls, script.Use("read_file", fmt.Sprintf(`{"path":%q}`, name)))
	}
	r.says(together(append(calls, script.Use("bash", `{"command":"cat ../.env","workdir":"sub"}`))...), script.Say("Done.")).run()
	equal(t, "the failed calls", len(slices.DeleteFunc(r.results(), func(result script.Result) bool { return !result.Failed })), 5)
	lacks(t, string(r.lastRequest().Body), "private")
}

func TestTheAuditHasEachDecisionAndNoSecret(t *testing.T) {
	r := newRig(t, builtin.OpenAI)
	var audit bytes.Buffer
	r.Tools, r.Audit, r.Secrets = []tools.Tool{echo}, builtin.NewChain(&audit, ""), []string{"hunter2", `a"quoted\one`}
	r.Sandbox, r.Permissions.Deny = hostbox.New(t), []builtin.Rule{{Tool: "ba*"}}
	r.says(together(
		script.Use("echo", `{"text":"hunter2 a\"quoted\\one `+dummyKey+`"}`),
		script.Run("API_TOKEN=s3cr3t login https://me:pa55word@example.test --password other-one"),
	), script.Say("Done.")).run()
	equal(t, "the lines", strings.Count(audit.String(), "\n"), 2)
	contains(t, audit.String(), `"tool":"echo"`, `"verdict":"allow"`, `"verdict":"deny"`, "https://me:[redacted]@example.test")
	lacks(t, audit.String(), "hunter2", "quoted", dummyKey, "s3cr3t", "pa55word", "other-one")
}

func TestAskUserExistsOnlyWhenSomeoneCanAnswer(t *testing.T) {
	r := newRig(t, builtin.Anthropic)
	offered := func() bool { r.run(); return slices.Contains(r.lastRequest().Tools, "ask_user") }
	equal(t, "it is offered with nobody there", offered(), false)

	r.AskUser = func(_ context.Context, question string, choices []string) (string, error) {
		return question + " " + choices[1], nil
	}
	r.says(script.Use("ask_user", `{"question":"Which?","choices":["red","blue"]}`), script.Say("Done."))
	equal(t, "it is offered", offered(), true)
	equal(t, "the answer", r.results()[0].Text, "Which? blue")

	r.Disable = []builtin.Feature{builtin.FeatureAskUser}
	equal(t, "it is offered when it is off", offered(), false)
}
