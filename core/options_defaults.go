package core

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// This file is the only one in core that names providers.

const defaultAgent = "claude-code"

// fallbackSandboxes are tried in order until one can work on this machine.
var fallbackSandboxes = []string{"native", "docker", "podman"}

// impliedSandboxes are chosen by a file in .sandcastle.
var impliedSandboxes = []struct{ file, sandbox string }{{"Dockerfile", "docker"}, {"Containerfile", "podman"}}

// sandboxCandidates lists the providers to try, given the name that the user chose, if any.
func sandboxCandidates(p project.Project, chosen string) []string {
	if chosen = cmp.Or(chosen, impliedSandbox(p)); chosen != "" {
		return []string{chosen}
	}
	return fallbackSandboxes
}

func impliedSandbox(p project.Project) string {
	for _, implied := range impliedSandboxes {
		if files.Exists(p.Path(implied.file)) {
			return implied.sandbox
		}
	}
	return ""
}

const (
	// imageOption is what the providers that have images call theirs.
	imageOption        = "image"
	defaultScriptImage = "python:3.12-slim"
)

// defaultSolvingAgent has no tools, since it has only to answer.
var defaultSolvingAgent = sdk.AgentSpec{Name: "builtin", Options: sdk.Options{"only_tools": json.RawMessage("[]")}}

func (o RunOptions) withDefaults() RunOptions {
	o.Dir = cmp.Or(o.Dir, ".")
	o.Agent.Name = cmp.Or(o.Agent.Name, defaultAgent)
	o.MaxIterations = cmp.Or(o.MaxIterations, 1)
	o.Retries = cmp.Or(o.Retries, new(3))
	o.MaxUnchanged = cmp.Or(o.MaxUnchanged, new(5))
	if len(o.CompletionSignal) == 0 {
		o.CompletionSignal = []string{DefaultCompletionSignal}
	}
	o.IdleTimeout = cmp.Or(o.IdleTimeout, 10*time.Minute)
	o.CompletionTimeout = cmp.Or(o.CompletionTimeout, time.Minute)
	o.HookTimeout = cmp.Or(o.HookTimeout, time.Minute)
	o.ExpressionTimeout = cmp.Or(o.ExpressionTimeout, 30*time.Second)
	o.CheckTimeout = cmp.Or(o.CheckTimeout, 30*time.Minute)
	o.GitTimeout = cmp.Or(o.GitTimeout, 10*time.Second)
	o.CopyTimeout = cmp.Or(o.CopyTimeout, time.Minute)
	o.CollectTimeout = cmp.Or(o.CollectTimeout, 30*time.Second)
	o.MergeTimeout = cmp.Or(o.MergeTimeout, 30*time.Second)
	return o
}
