package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/model"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const maxParallel = 8

// call is one of a reply's calls, on its way.
type call struct {
	model.Part
	// tool is nil if there is none of that name.
	tool      *offer
	arguments json.RawMessage
	target    tools.Target
	// err is why it cannot run, or why it failed.
	err error
}

// useTools runs a reply's calls in order, and neighbours that are safe in parallel side by side.
func (t *turn) useTools(ctx context.Context, reply model.Reply) error {
	var calls []*call
	for i, part := range reply.Parts {
		if part.Kind == model.Call {
			calls = append(calls, t.prepare(part, reply.Stop == model.CutOff && i == len(reply.Parts)-1))
		}
	}
	for rest := calls; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[0].parallel() && rest[n].parallel() {
			n++
		}
		if err := t.runTogether(ctx, rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	var malformed []error
	for _, c := range calls {
		if _, bad := errors.AsType[*tools.ArgumentError](c.err); bad || c.tool == nil {
			malformed = append(malformed, c.err)
		} else if c.Name == answerTool && t.wantsAnswer() && c.err == nil {
			t.result.Answer = t.agent.answer.unwrap(c.arguments)
		}
	}
	if len(malformed) == len(calls) {
		return t.stumble(ctx, "the model's calls are still malformed: "+malformed[0].Error(), "")
	}
	t.stumbles = 0
	return nil
}

func (c *call) parallel() bool { return c.err != nil || c.tool.Parallel }

// prepare finds what is wrong with a call without running it.
func (t *turn) prepare(part model.Part, cutOff bool) *call {
	c := &call{Part: part, tool: t.tool(part.Name), arguments: model.Arguments(part)}
	switch {
	case c.tool == nil:
		c.err = checkNames("tool", []string{c.Name}, t.toolNames())
	case cutOff && !json.Valid([]byte(c.Text)):
		c.err = &tools.ArgumentError{Tool: c.Name, Problem: "your reply reached the limit on its length before they ended, so do this in smaller pieces"}
	case c.arguments == nil:
		problem := cmp.Or(json.Unmarshal([]byte(c.Text), new(json.RawMessage)), errors.New("not an object"))
		c.err = &tools.ArgumentError{Tool: c.Name, Problem: fmt.Sprintf("they must be one JSON object (%v), and you wrote: %s", problem, printable.Ends(c.Text, 400))}
	case c.tool.Touches != nil:
		c.target, c.err = c.tool.Touches(c.arguments)
	}
	return c
}

// input is for a person to read.
func (c *call) input() string {
	return cmp.Or(c.target.Command, strings.Join(c.target.Paths, " "), oneLine(c.Text, 500))
}

func (t *turn) runTogether(ctx context.Context, calls []*call) error {
	for _, c := range calls {
		if err := t.admit(ctx, c); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallel)
	for _, c := range calls {
		group.Go(func() error { return t.run(ctx, c) })
	}
	return group.Wait()
}

// admit puts a call through the gate, and stores that it starts before it does, so that
// a later process knows what may have run.
func (t *turn) admit(ctx context.Context, c *call) error {
	if c.err != nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	decision, err := t.decide(ctx, c)
	if err != nil {
		return err
	}
	decided := Event{Kind: KindDecision, Decision: &decision}
	if decision.Verdict != Allow {
		c.err = fmt.Errorf("permission denied (%s)", decision.Reason)
		return t.record(ctx, decided)
	}
	if c.tool.ChangesFiles {
		if err := t.autoCheckpoint(ctx, checkpoint.Details{Reason: checkpoint.BeforeTool, ToolCall: c.ID, Summary: oneLine(c.Name+" "+decision.Input, 200)}); err != nil {
			return err
		}
	}
	return t.record(ctx, decided, Event{Kind: KindToolCall, Tool: &ToolUse{ID: c.ID, Name: c.Name, Input: c.input()}})
}

func (t *turn) run(ctx context.Context, c *call) error {
	var output string
	if c.err == nil && ctx.Err() == nil {
		output, c.err = c.invoke(ctx)
	} else if c.err == nil {
		return context.Cause(ctx)
	}
	if c.err != nil {
		if ctx.Err() != nil || sdk.ClassOf(c.err) == sdk.FailureGone {
			return cmp.Or(context.Cause(ctx), c.err)
		}
		output = c.err.Error()
	}
	// Some endpoints refuse an empty result.
	if strings.TrimSpace(output) == "" {
		output = "(no output)"
	}
	output, err := t.fit(ctx, validText(output), t.resultLimit())
	if err != nil {
		return err
	}
	return t.record(ctx, Event{Kind: KindToolResult, Tool: &ToolUse{ID: c.ID, Name: c.Name, Input: oneLine(c.input(), 200), Output: output, Failed: c.err != nil}})
}

func (c *call) invoke(ctx context.Context) (output string, err error) {
	// The tool's goroutine is ours, so the program could not recover this itself.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the tool %s crashed: %v", c.Name, cause)
		}
	}()
	return c.tool.Call(ctx, c.arguments)
}
