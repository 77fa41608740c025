package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/gate"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

const (
	askUserTool = "ask_user"
	// maxAuditInput bounds the input in one decision.
	maxAuditInput = 2000
)

// Permissions decide which calls run. Deny beats Ask, which beats Allow.
type Permissions struct {
	Allow, Ask, Deny []Rule
	// Default is for the commands, edits and tools of the program's that no rule matches,
	// and is [Allow] if empty. Reading needs no permission unless a rule says so.
	Default Verdict
}

// Rule matches calls by a glob of the Tool's name, the first words of a Command, or a
// glob of a Path. A call must fit all of those that are set.
type Rule = gate.Rule

// Verdict is what becomes of a call.
type Verdict = gate.Verdict

// The verdicts.
const (
	Allow = gate.Allow
	Ask   = gate.Ask
	Deny  = gate.Deny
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
	judged := gate.Call{Tool: c.Name, Command: c.target.Command, Paths: c.target.Paths, Workspace: a.workspace(), Harmless: c.tool.harmless}
	if judged.Command != "" && len(judged.Paths) == 1 {
		judged.Dir = judged.Paths[0]
	}
	// It is cut afterwards, or half a secret could stay.
	input := gate.Redact(cmp.Or(c.target.Command, strings.Join(c.target.Paths, " "), c.Text), append([]string{a.model.Key()}, o.Secrets...))
	d := Decision{Call: c.ID, Tool: c.Name, Input: shorten(input, maxAuditInput, "")}
	d.Verdict, d.Reason = gate.Rules(o.Permissions).Judge(judged)
	if d.Verdict != Ask {
		return d, nil
	}
	if o.Approve == nil {
		d.Verdict, d.Reason = Deny, "nobody is there to approve it: "+d.Reason
		return d, nil
	}
	if err := a.user.enter(ctx); err != nil {
		return d, err
	}
	defer a.user.leave()
	approved, err := o.Approve(ctx, Approval{Session: s.id, Tool: c.Name, Arguments: c.arguments, Target: c.target, Reason: d.Reason})
	if err != nil {
		return d, fmt.Errorf("asking whether %s may run: %w", c.Name, err)
	}
	if d.Verdict, d.Reason = Deny, "the user declined"; approved {
		d.Verdict, d.Reason = Allow, "the user approved"
	}
	return d, nil
}

type question struct {
	Question string   `json:"question"`
	Choices  []string `json:"choices,omitempty" jsonschema:"answers to choose from"`
}

func (s *Session) askUser(context.Context) (extension, error) {
	a := s.agent
	if a.options.AskUser == nil || s.role.parent != nil {
		return extension{}, nil
	}
	ask := tools.New(askUserTool, "Ask the user something that you cannot find out or sensibly decide, and wait for the answer.",
		func(ctx context.Context, q question) (string, error) {
			if err := a.user.enter(ctx); err != nil {
				return "", err
			}
			defer a.user.leave()
			return a.options.AskUser(ctx, q.Question, q.Choices)
		})
	return extension{tools: []tools.Tool{ask}}, nil
}
