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
// The rest stands on that lifecycle:
//
//   - [Interactive] and [Shell] give the sandbox a terminal, and [Merge] takes any branch
//     through the check.
//   - [CreateWorktree] and [CreateSandbox] keep those open for one run after another.
//   - [Work] does a whole backlog, and [Tasks] and [CloseTask] are for a loop of your own.
//   - [OpenRecords] lists, follows, stops, resumes and cleans up the runs of any process.
//   - [Acquire] gives a sandbox that outlives the process, and [Solve] the answer of a script.
//   - [LoadConfig] turns a repository's config into options, which may need the user's [Trust].
//   - [Validate], [Describe] and [Diagnose] find what is wrong before anything is made.
//
// Beneath this package, event has what a run reports, diff what its commits change, and
// report what came of a night's work.
//
// Everything here is safe for concurrent use, also from several processes.
package core
