package core

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/prompt"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// expandPrompt runs the prompt's shell expressions in the sandbox.
func (s *liveSandbox) expandPrompt(ctx context.Context, r *request, log *runLog, iteration int) (string, error) {
	log.phase(event.PhasePrompt, "")
	env := s.env(r, iteration)
	var used atomic.Int64
	text, err := r.job.template.Expand(ctx, func(ctx context.Context, expression prompt.Expression) (string, error) {
		ctx, watch := timeout("the shell expression", "expression-timeout", r.ExpressionTimeout).Start(ctx)
		defer watch.Stop()
		stdout, stderr := &promptPart{used: &used}, log.commandOutput(outputInError)
		start := &pb.ExecStart{Argv: wire.Bytes(expression.Argv), Env: wire.Bytes(expression.Env)}
		exit, err := s.exec(ctx, env, start, wire.Stdio{Stdout: stdout, Stderr: stderr})
		nameShortages(exit, log.warn)
		if said := stderr.finish(); err != nil || exit.GetCode() != 0 {
			return "", &CommandError{Role: RoleExpression, Command: log.redact(expression.Source), Err: err, ExitCode: int(exit.GetCode()), Output: said}
		}
		return stdout.text.String(), nil
	})
	if err != nil {
		return "", err
	}
	text += r.job.closing
	return text, r.checkPromptSize(text)
}

// promptPart gathers one expression's output, within the limit that all share.
type promptPart struct {
	text strings.Builder
	used *atomic.Int64
}

func (p *promptPart) Write(data []byte) (int, error) {
	if p.used.Add(int64(len(data))) > MaxPromptBytes {
		return 0, fmt.Errorf("its output takes the prompt above the limit of %d MiB", MaxPromptBytes>>20)
	}
	return p.text.Write(data)
}
