// Package core leaves a coding agent alone with a repository and brings back its
// commits: it makes a worktree, starts a sandbox, runs the agent on a prompt,
// collects what it commits, and merges that.
//
// Sandboxes and agents come from plugins, which are separate programs. Each
// provider has a small package whose constructor chooses it:
//
//	result, err := core.Run(ctx, core.RunOptions{
//		Agent:      agents.ClaudeCode(agents.Model("claude-sonnet-4-6")),
//		Sandbox:    docker.New(docker.Options{}),
//		PromptFile: ".sandcastle/prompt.md",
//	})
//
// Everything here is safe for concurrent use, also from several processes.
package core
