package core

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/python"
	"github.com/sandcastle-go/sandcastle/core/internal/reply"
)

// SolveResult is what came of [Solve]. As JSON it is what `sandcastle solve --json` prints.
type SolveResult struct {
	Success bool `json:"success"`
	// Output is what the last try printed: the last 1 MiB, marked if cut.
	Output string `json:"output"`
	// Error is why the last try failed, or what kept Solve from going on.
	Error       string `json:"error"`
	RetriesUsed int    `json:"retries_used"`
	// Trace has every step, and Files the images of a script that succeeded. Neither is nil.
	Trace []SolveStep `json:"trace"`
	Files []SolveFile `json:"files"`
}

// SolveFile is an image that a script has made. An SVG can hold scripts, so a web page
// should show one only through an img element.
type SolveFile struct {
	// Name has only letters, digits, dots, _ and -, and begins with no dot.
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Content   []byte `json:"content"`
}

// SolveStep is one step of a try. Its texts come from a model or its script.
type SolveStep struct {
	Kind SolveStepKind `json:"kind"`
	// Try counts from 1.
	Try     int     `json:"try"`
	Seconds float64 `json:"seconds"`

	Script       string   `json:"script,omitempty"`
	Requirements []string `json:"requirements,omitempty"`
	// Cached is set if the requirements had been installed before.
	Cached bool   `json:"cached,omitempty"`
	Output string `json:"output,omitempty"`
	// Stderr is the last 16 KiB of pip's or the script's.
	Stderr string       `json:"stderr,omitempty"`
	Advice string       `json:"advice,omitempty"`
	Usage  *event.Usage `json:"usage,omitempty"`

	// Failure is set if the step failed the try, and Error if it failed in any way.
	Failure SolveFailure `json:"failure,omitempty"`
	Error   string       `json:"error,omitempty"`
}

// SolveStepKind says what a step did.
type SolveStepKind string

// The steps of a try, in order. One with no requirements installs nothing, and only a
// failed one that is not the last goes to the critic.
const (
	SolveCoder   SolveStepKind = "coder"
	SolveInstall SolveStepKind = "install"
	SolveRun     SolveStepKind = "run"
	SolveCritic  SolveStepKind = "critic"
)

// SolveFailure says why a try failed.
type SolveFailure string

// A requirement was no package's name, or pip failed; or the script exited with an error,
// or reached one of its limits.
const (
	SolveBadRequirement SolveFailure = SolveFailure(python.BadRequirement)
	SolveNotInstalled   SolveFailure = SolveFailure(python.NotInstalled)
	SolveExited         SolveFailure = SolveFailure(python.Exited)
	SolveTimedOut       SolveFailure = SolveFailure(python.TimedOut)
	SolveOutOfMemory    SolveFailure = SolveFailure(python.OutOfMemory)
	SolveOutOfProcesses SolveFailure = SolveFailure(python.OutOfProcesses)
)

// Solve has an agent write a Python script for a task, and runs that in a hardened
// sandbox. If it fails, the agent as a critic advises itself as the coder, and there is
// another try. It needs no repository, and any number may run at once.
//
// The result is never nil. That no try succeeded is no error; see [SolveResult.Success].
func Solve(ctx context.Context, options SolveOptions) (*SolveResult, error) {
	s := &solver{SolveOptions: options, result: &SolveResult{Trace: []SolveStep{}, Files: []SolveFile{}}}
	defer s.close()
	err := s.prepare(ctx)
	if err == nil {
		err = s.solve(ctx)
	}
	if err != nil {
		s.result.Error = s.redact(err.Error())
	}
	return s.result, err
}

func (s *solver) solve(ctx context.Context) error {
	var failures []failedTry
	for {
		written, err := s.code(ctx, failures)
		if err != nil {
			return err
		}
		s.result.Output, s.result.Error = "", ""
		last, err := s.try(ctx, written)
		if err != nil {
			return err
		}
		if s.result.Output, s.result.Success = last.Output, last.Failure == ""; s.result.Success {
			return nil
		}
		if s.result.Error = strings.TrimSpace(last.Error + "\n" + last.Stderr); s.result.RetriesUsed == *s.MaxRetries {
			return nil
		}
		failed := failedTry{Solution: written, step: last}
		if failed.advice, err = s.criticise(ctx, failed); err != nil {
			return err
		}
		failures = append(failures, failed)
		s.result.RetriesUsed++
	}
}

// try returns its last step.
func (s *solver) try(ctx context.Context, written reply.Solution) (SolveStep, error) {
	var packages python.Packages
	if len(written.Requirements) > 0 {
		installed, err := s.step(SolveInstall, func(step *SolveStep) (err error) {
			var ended python.Ending
			packages, ended, err = s.python.Install(ctx, written.Requirements)
			step.Requirements, step.Cached = packages.Requirements, packages.Cached
			step.end(ended)
			return s.explain(err)
		})
		if err != nil || installed.Failure != "" {
			return installed, err
		}
	}
	return s.step(SolveRun, func(step *SolveStep) error {
		outcome, err := s.python.Run(ctx, written.Script, packages, s.SandboxTimeout)
		step.Output = outcome.Output
		step.end(outcome.Ending)
		for _, image := range outcome.Images {
			s.result.Files = append(s.result.Files, SolveFile(image))
		}
		if outcome.LeftOut != "" {
			s.notify(outcome.LeftOut)
		}
		return err
	})
}

func (step *SolveStep) end(ended python.Ending) {
	step.Failure, step.Error, step.Stderr = SolveFailure(ended.Failure), ended.Reason, ended.Complaint
}

// step puts what do does in the trace. Secrets stop here, short of the model too.
func (s *solver) step(kind SolveStepKind, do func(*SolveStep) error) (SolveStep, error) {
	step, began := SolveStep{Kind: kind, Try: s.result.RetriesUsed + 1}, time.Now()
	if s.OnStepStart != nil {
		s.OnStepStart(step)
	}
	err := do(&step)
	if err != nil {
		step.Error = cmp.Or(step.Error, fmt.Sprint(err))
	}
	step.Seconds = float64(time.Since(began).Milliseconds()) / 1000
	step.Output, step.Stderr, step.Error = s.redact(step.Output), s.redact(step.Stderr), s.redact(step.Error)
	s.result.Trace = append(s.result.Trace, step)
	if s.OnStep != nil {
		s.OnStep(step)
	}
	return step, err
}
