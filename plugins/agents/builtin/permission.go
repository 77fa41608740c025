package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/gate"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/inside"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

// maxAuditInput bounds the input in one decision.
const maxAuditInput = 2000

// Permissions decide which calls run. Deny beats Ask, which beats Allow.
type Permissions struct {
	Allow, Ask, Deny []Rule
	// Default is for the commands, edits and tools of the program's that no rule matches,
	// and is [Allow] if empty. Reading needs no permission unless a rule says so.
	Default Verdict
}

func (p Permissions) rules() gate.Rules {
	convert := func(from []Rule) (to []gate.Rule) {
		for _, rule := range from {
			to = append(to, gate.Rule(rule))
		}
		return to
	}
	return gate.Rules{Allow: convert(p.Allow), Ask: convert(p.Ask), Deny: convert(p.Deny), Default: gate.Verdict(p.Default)}
}

// Rule matches the calls that fit all of its fields that are set.
type Rule struct {
	Tool    string `json:"tool,omitempty" jsonschema:"a glob of the tool's name, such as git_*"`
	Command string `json:"command,omitempty" jsonschema:"the first words of a command, each a glob, such as git push"`
	Path    string `json:"path,omitempty" jsonschema:"a glob of paths, as in .gitignore, such as docs/** or .env"`
}

// String names the fields that are set, as the reason for a [Decision] does.
func (r Rule) String() string { return gate.Rule(r).String() }

// Verdict is what becomes of a call.
type Verdict string

// The verdicts.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

// Approval is a call that waits for [Options.Approve].
type Approval struct {
	Session, Tool string
	Arguments     json.RawMessage
	tools.Target
	// Reason is why it is asked for.
	Reason string
}

// Decision is the audit's record of one call.
type Decision struct {
	Call string `json:"call"`
	Tool string `json:"tool"`
	// Input is the command, the paths or the arguments, without secrets.
	Input string `json:"input"`
	// Verdict is [Allow] or [Deny].
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
}

func (s *Session) decide(ctx context.Context, c *call) (Decision, error) {
	a, o := s.agent, &s.agent.options
	judged := gate.Call{Tool: c.Name, Command: c.target.Command, Paths: c.target.Paths, Workspace: inside.Workspace(o.Sandbox, o.Workspace), Harmless: c.tool.harmless}
	if judged.Command != "" && len(judged.Paths) == 1 {
		judged.Dir = judged.Paths[0]
	}
	// It is cut afterwards, or half a secret could stay.
	input := gate.Redact(cmp.Or(c.target.Command, strings.Join(c.target.Paths, " "), c.Text), append([]string{a.model.Key()}, o.Secrets...))
	verdict, reason := a.rules.Judge(judged)
	d := Decision{Call: c.ID, Tool: c.Name, Input: withGap(input, maxAuditInput, ""), Verdict: Verdict(verdict), Reason: reason}
	if d.Verdict != Ask {
		return d, nil
	}
	if o.Approve == nil {
		d.Verdict, d.Reason = Deny, "nobody is there to approve it: "+d.Reason
		return d, nil
	}
	if err := a.user.Enter(ctx); err != nil {
		return d, err
	}
	defer a.user.Leave()
	approved, err := o.Approve(ctx, Approval{Session: s.id, Tool: c.Name, Arguments: c.arguments, Target: c.target, Reason: d.Reason})
	if err != nil {
		return d, fmt.Errorf("asking whether %s may run: %w", c.Name, err)
	}
	if d.Verdict, d.Reason = Deny, "the user declined"; approved {
		d.Verdict, d.Reason = Allow, "the user approved"
	}
	return d, nil
}
