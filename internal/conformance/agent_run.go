package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	concurrentRuns = 8
	bigPrompt      = 1 << 20
	floodSize      = 6 << 20
	complaint      = "conformance: the program complains\n"
)

// rubbish is what a provider's parser does not expect.
var rubbish = `plain words
{"type":
null
[]
{}
{"type":7,"message":[],"item":"x","part":3,"data":null,"usage":{"input_tokens":"many"}}
{"type":"result"}
{"type":"unheard-of"}
` + strings.Repeat("[", 20_000) + "\n" + noise(4<<10)

// runCases are about an agent provider's Run.
var runCases = []Case{{
	Name:   "program-missing",
	Demand: "Where the agent's program is missing (exit code 127), Run fails with a message that names it, and of a class that is not retried.",
	run: withProgram(exitsWith(127, "", ""), func(s *Suite, r *run) error {
		switch class := wire.Carried(r.err).GetClass(); {
		case r.err == nil:
			return errors.New("the run succeeded")
		case class == sdk.FailureTransient || class == sdk.FailureRateLimit:
			return fmt.Errorf("the run failed as %v: %w", class, r.err)
		case !strings.Contains(r.err.Error(), s.agent().GetProgram()):
			return fmt.Errorf("the failure does not name %q: %w", s.agent().GetProgram(), r.err)
		}
		return nil
	}),
}, {
	Name:   "program-fails",
	Demand: "Run ends with OK only if the agent succeeded.",
	run:    withProgram(exitsWith(3, "", complaint), mustFail("its program exited with code 3")),
}, {
	Name:   "sandbox-lost",
	Demand: "If a command ends with a failure instead of an exit code, the agent has not succeeded.",
	run: withProgram(func(context.Context, wire.Stdio) (int, error) {
		return 0, sdk.Failf(sdk.FailureGone, "the sandbox is gone")
	}, mustFail("its sandbox was gone")),
}, {
	Name:   "program-prints-rubbish",
	Demand: "Whatever the agent's program prints, Run ends with OK or a Failure, and the plugin lives on: it serves other runs too.",
	run:    withProgram(exitsWith(0, rubbish, rubbish), anyEnd),
}, {
	Name:   "program-floods",
	Demand: "However much the agent's program prints, and however long its lines are, no event carries more than 64 KiB and Run ends with OK or a Failure.",
	run: func(ctx context.Context, s *Suite) error {
		flood := strings.Repeat(strings.Repeat("flood ", 170)+"\n", floodSize>>10) + strings.Repeat("x", floodSize)
		return withProgram(exitsWith(0, flood, flood), anyEnd)(ctx, s)
	},
}, {
	Name:   "own-words",
	Demand: "Text events are the agent's own words, in which the host seeks completion signals. They never have the prompt, nor the program's standard error.",
	run: func(ctx context.Context, s *Suite) error {
		r := s.newRun()
		if err := s.invoke(ctx, r, exitsWith(0, "", complaint)); err != nil {
			return err
		}
		if words := r.words.String(); strings.Contains(words, r.mark) || strings.Contains(words, strings.TrimSpace(complaint)) {
			return fmt.Errorf("the words were %s", quote(words))
		}
		return nil
	},
}, {
	Name:   "big-prompt",
	Demand: "Run takes a prompt of any size up to `max_prompt_bytes`, and passes all of it on. It is never in an argument or a variable, where the kernel allows only 128 KiB.",
	run: func(ctx context.Context, s *Suite) error {
		r, end := s.newRun(), " "+unique()
		size := min(int(cmp.Or(s.agent().GetMaxPromptBytes(), bigPrompt)), bigPrompt)
		r.prompt += strings.Repeat(" so", max(0, size-len(r.prompt)-len(end))/3) + end
		if err := s.invoke(ctx, r, exitsWith(0, "", "")); err != nil {
			return err
		}
		for _, c := range r.commands {
			if size > longestArgument && mentions(c.ExecStart, r.mark) {
				return fmt.Errorf("a prompt of %d bytes is in the arguments or variables of %s", size, quote(commandLine(c.ExecStart)))
			}
			if c.hadAllInput() && strings.Contains(c.stdin.String(), r.mark) && !r.gave(end[1:]) {
				return fmt.Errorf("%s was given the start of a prompt of %d bytes, but not its end", quote(commandLine(c.ExecStart)), size)
			}
		}
		return nil
	},
}, {
	Name:   "secrets",
	Demand: "The value of a secret variable is in no event, failure or argument, which any process can read. The host puts it in each command's environment.",
	run: func(ctx context.Context, s *Suite) error {
		r := s.newRun()
		if err := s.invoke(ctx, r, exitsWith(1, "", "401 Unauthorized: invalid API key\n")); err != nil {
			return err
		}
		for _, c := range r.commands {
			if err := checkCommand("a command", c.ExecStart); err != nil {
				return err
			}
		}
		if r.err != nil && strings.Contains(r.err.Error(), dummySecret) {
			return fmt.Errorf("the failure has a secret: %w", r.err)
		}
		return nil
	},
}, {
	Name:   "cancel",
	Demand: "The host may cancel a Run at any time. The plugin lives on, and serves the next.",
	run: func(ctx context.Context, s *Suite) error {
		first, cancel := context.WithCancel(ctx)
		defer cancel()
		r := s.newRun()
		if err := s.invoke(first, r, func(ctx context.Context, _ wire.Stdio) (int, error) {
			cancel()
			<-ctx.Done()
			return 0, ctx.Err()
		}); err != nil && !errors.Is(r.err, context.Canceled) {
			return err
		}
		// The provider learns of it a moment later.
		if err := pause(ctx, time.Second); err != nil {
			return err
		}
		return during("in the next run", s.invoke(ctx, s.newRun(), exitsWith(0, "", "")))
	},
}, {
	Name:   "concurrent",
	Demand: "One process of a plugin serves many runs at once, and keeps them apart.",
	run:    checkConcurrentRuns,
}, {
	Name:   "resume",
	Demand: "A provider that declares `sessions` has the agent continue the one in Situation.resume.",
	needs:  []need{needsSessions},
	run: func(ctx context.Context, s *Suite) error {
		r := s.newRun()
		r.situation.Resume = exampleSession
		switch err := s.invoke(ctx, r, exitsWith(0, "", "")); {
		case err != nil || r.gave(exampleSession):
			return err
		case !s.isProgram(r):
			return errNoProgram
		}
		return errors.New("no command was told the session's id")
	},
}}

func anyEnd(*Suite, *run) error { return nil }

func mustFail(though string) func(*Suite, *run) error {
	return func(_ *Suite, r *run) error {
		if r.err == nil {
			return errors.New("the run succeeded, though " + though)
		}
		return nil
	}
}

func (c *askedFor) hadAllInput() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

// checkConcurrentRuns holds each run's first command until all the others have one, or have ended.
func checkConcurrentRuns(ctx context.Context, s *Suite) error {
	var arriving, running sync.WaitGroup
	arriving.Add(concurrentRuns)
	all, arrived := context.WithCancel(ctx)
	defer arrived()
	running.Go(func() { arriving.Wait(); arrived() })

	var runs [concurrentRuns]*run
	var failures [concurrentRuns]error
	for i := range runs {
		runs[i] = s.newRun()
		arrive := sync.OnceFunc(arriving.Done)
		running.Go(func() {
			defer arrive()
			failures[i] = s.invoke(ctx, runs[i], func(context.Context, wire.Stdio) (int, error) {
				arrive()
				<-all.Done()
				return 0, nil
			})
		})
	}
	running.Wait()
	for _, r := range runs {
		for _, other := range runs {
			if other != r && r.gave(other.mark) {
				return errors.New("a command of one run was given the prompt of another")
			}
		}
	}
	return cmp.Or(failures[:]...)
}
