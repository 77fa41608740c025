package core

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/python"
	"github.com/sandcastle-go/sandcastle/core/internal/reply"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/tail"
)

const setting = `The script is one file for Python %s, and runs once with no input. It has %v, %d MB of memory and %d processes and threads. %s It starts in /tmp, which holds %d MB, and should write nowhere else. What it prints is the answer, and it must exit with an error if it fails. Images that it saves in /tmp (PNG, JPEG, GIF, SVG, WebP) are returned, and there is no display. Its requirements are installed first, from wheels: they are names of packages with optional versions, and no URLs.`

const coderPrompt = `You are the coder. Write a Python script that does this task:

%s

%s
%s
Do not run it or write any file. Answer with one JSON object in <solution> and </solution>, with "script", the whole source, and "requirements", a list that is empty if the standard library will do.`

const criticPrompt = `You are the critic. A coder wrote a Python script for this task:

%s

%s

%s

Find the cause, and tell the coder briefly what to change. Do not run anything or write the script. Answer with one JSON object in <critique> and </critique>, with the text as "advice".`

// maxAsks is how often the coder may answer with no script.
const maxAsks = 3

const reminder = "\n\nYour last answer had no script that could be read. Give the JSON object, whole."

type failedTry struct {
	reply.Solution
	step   SolveStep
	advice string
}

func (f failedTry) String() string {
	output := tail.New(4 << 10)
	_, _ = output.Write([]byte(f.step.Output))
	return fmt.Sprintf("The script:\n\n%s\n\nIts requirements: %q\n\nIt failed: %s.\n\nThe end of its output:\n\n%s\n\nThe end of its errors:\n\n%s",
		f.Script, f.Requirements, f.step.Error, output, f.step.Stderr)
}

func (s *solver) setting() string {
	network := map[NetworkMode]string{
		NetworkNone:  "It has no network.",
		NetworkAllow: fmt.Sprintf("It can reach only these hosts, by the proxy that its environment names: %q.", s.AllowHosts),
	}[s.request.NetworkMode]
	if network == "" {
		network = "It can reach the internet by HTTP and HTTPS."
	}
	return fmt.Sprintf(setting, s.python.Version, s.SandboxTimeout, python.MemoryMB, python.Processes, network, python.TmpMB)
}

// code shows the coder the last try in full, and of the others enough not to repeat them.
func (s *solver) code(ctx context.Context, failures []failedTry) (written reply.Solution, err error) {
	var history strings.Builder
	for i, failed := range failures {
		if i < len(failures)-1 {
			fmt.Fprintf(&history, "\nTry %d failed: %s. A critic advised: %.500s\n", i+1, failed.step.Error, failed.advice)
		} else {
			fmt.Fprintf(&history, "\nThis was your last try. %s\n\nA critic advises:\n\n%s\n", failed, failed.advice)
		}
	}
	_, err = s.step(SolveCoder, func(step *SolveStep) error {
		prompt := fmt.Sprintf(coderPrompt, s.Task, s.setting(), &history)
		for asked, again := 1, ""; ; asked, again = asked+1, reminder {
			words, err := s.ask(ctx, step, prompt+again)
			if err != nil {
				return err
			}
			var found bool
			if written, found = reply.Coder(words); found {
				step.Script, step.Requirements = written.Script, written.Requirements
				return nil
			}
			if asked == maxAsks {
				return &OutputError{Tag: "solution", Reason: fmt.Sprintf("none of its %d answers had a script. The last:", maxAsks), Raw: words}
			}
			s.notify("asking the coder again, since its answer has no script")
		}
	})
	return written, err
}

func (s *solver) criticise(ctx context.Context, failed failedTry) (advice string, err error) {
	step, err := s.step(SolveCritic, func(step *SolveStep) error {
		words, err := s.ask(ctx, step, fmt.Sprintf(criticPrompt, s.Task, s.setting(), failed))
		step.Advice = reply.Critic(words)
		return err
	})
	return step.Advice, err
}

// ask is a run in an empty repository that is then thrown away, so that every agent gets
// what it gets in any run: its login, its hosts and retries. It returns the agent's words.
func (s *solver) ask(ctx context.Context, step *SolveStep, prompt string) (string, error) {
	dir, err := os.MkdirTemp(s.scratch.Dir, "agent-")
	if err != nil {
		return "", err
	}
	defer files.RemoveAll(dir) //nolint:errcheck // What stays goes with the scratch folder.
	o := s.request.RunOptions
	o.Dir, o.Sandbox, o.Strategy = filepath.Join(dir, "solve"), s.agentSandbox, StrategyHead
	if err := git.InitEmpty(s.request.settingUpGit(ctx), o.Dir); err != nil {
		return "", err
	}
	o.Prompt = strings.ReplaceAll(prompt, "\x00", "")
	// What the user's project asks for has been agreed to, and fetched.
	o.Env, o.Secrets, o.configured = s.agentEnv, nil, nil
	o.OnEvent = func(e event.Event) {
		if e.Kind == event.KindWarning || e.Kind == event.KindPhase && e.Phase == event.PhaseWait {
			s.notify(e.Text)
		}
	}
	r := newRequest(toIterate, o)
	r.home = s.request.project
	result, err := once(ctx, r)
	if usage := result.Usage(); usage != (event.Usage{}) {
		step.Usage = new(usage.Plus(*cmp.Or(step.Usage, &event.Usage{})))
	}
	return result.Stdout, err
}

// gatherAgentEnv gives the variables that a run in the user's project would have.
func (s *solver) gatherAgentEnv(ctx context.Context) error {
	r := s.request
	file, err := r.envFile()
	if err != nil {
		return err
	}
	if err := r.fetchSecrets(ctx); err != nil {
		return err
	}
	vars, _ := file.Resolve() // An agent names what it lacks.
	vars = environment.Merge(vars, r.fetched)
	providers := environment.Merge(r.sandbox.options.Env, r.agent.options.Env)
	maps.DeleteFunc(vars, func(name, _ string) bool { return providers[name] != "" })
	s.agentEnv = environment.Merge(vars, r.Env)
	maps.DeleteFunc(s.agentEnv, func(name, _ string) bool { return python.IsForPip(name) })
	return nil
}
