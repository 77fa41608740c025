package conformance

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const (
	// dummySecret starts the value of each secret variable.
	dummySecret = "conformance-secret-of-"
	// inputWait is how long a pretended program waits for the end of its input,
	// which a provider that converses with its program never sends.
	inputWait = 2 * time.Second
	// maxKept is far above what any case makes a provider say.
	maxKept = 256 << 20
)

// sessionID is compiled on use, since every command of the CLI would pay for it.
func sessionID() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`) }

func (s *Suite) agent() *pb.AgentTraits { return s.provider.Description.GetAgent() }

func (s *Suite) situation() *pb.Situation {
	var env []string
	for _, variable := range s.agent().GetEnv() {
		if variable.GetEndpoint() {
			env = append(env, variable.GetName()+"="+s.noModel.url)
		} else if variable.GetSecret() {
			env = append(env, variable.GetName()+"="+dummySecret+variable.GetName())
		}
	}
	return &pb.Situation{Workspace: []byte("/conformance/work space"), Home: []byte("/conformance/home"), Env: wire.Bytes(env)}
}

// pretence is what every command of a run seems to do, once it has had its input.
// Nothing is really run, since the provider's word is not to be trusted with the host.
type pretence func(ctx context.Context, stdio wire.Stdio) (code int, err error)

func exitsWith(code int, stdout, stderr string) pretence {
	return func(_ context.Context, stdio wire.Stdio) (int, error) {
		// A provider may stop a program of which it has heard enough.
		_, _ = io.WriteString(stdio.Stdout, stdout)
		_, _ = io.WriteString(stdio.Stderr, stderr)
		return code, nil
	}
}

// run is one iteration of an agent, in a sandbox that is only pretended.
type run struct {
	// mark starts the prompt. It is a plain word, which survives any encoding.
	mark, prompt string
	situation    *pb.Situation
	// err is the provider's failure.
	err error

	mu       sync.Mutex
	commands []*askedFor
	words    strings.Builder
	// spent adds up the four counts of tokens, and the cost.
	spent [5]float64
	// broken is the first thing that an event did wrong.
	broken error
}

// askedFor is a command that the provider wanted run.
type askedFor struct {
	*pb.ExecStart
	stdin capture
	// ended is closed at the end of its input, unless the command ended first.
	ended chan struct{}
}

func (s *Suite) newRun() *run {
	mark := unique()
	return &run{mark: mark, prompt: mark + " is the task.", situation: s.situation()}
}

// invoke returns what the provider did that no run may, whether it succeeds or fails.
func (s *Suite) invoke(ctx context.Context, r *run, pretend pretence) error {
	r.err = s.provider.Invoke(ctx, pluginhost.Invocation{
		Options: s.options, Start: &pb.RunStart{Situation: r.situation}, Prompt: r.prompt, OnEvent: r.onEvent,
		Exec: func(ctx context.Context, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
			r.takeInput(ctx, start, stdio.Stdin)
			code, err := pretend(ctx, stdio)
			return &pb.ExecExit{Code: int32(code)}, err
		},
	})
	if r.err != nil && wire.Carried(r.err) == nil {
		return fmt.Errorf("the call Run ended neither with OK nor with a Failure: %w", r.err)
	}
	return r.broken
}

func (r *run) takeInput(ctx context.Context, start *pb.ExecStart, stdin io.Reader) {
	command := &askedFor{ExecStart: start, ended: make(chan struct{})}
	r.mu.Lock()
	r.commands = append(r.commands, command)
	r.mu.Unlock()
	go func() {
		if _, err := io.Copy(&command.stdin, stdin); err == nil && ctx.Err() == nil {
			close(command.ended)
		}
	}()
	for had := -1; had < len(command.stdin.String()); {
		had = len(command.stdin.String())
		select {
		case <-command.ended:
			return
		case <-ctx.Done():
			return
		case <-time.After(inputWait):
		}
	}
}

func (r *run) onEvent(event *pb.AgentEvent) {
	if r.words.Len() < maxKept {
		r.words.Write(event.GetText().GetText())
	}
	if r.broken == nil {
		r.broken = cmp.Or(checkEvent(event), r.spend(event.GetUsage()))
	}
}

func checkEvent(event *pb.AgentEvent) error {
	for _, text := range []string{
		string(event.GetText().GetText()), event.GetToolCall().GetInput(), event.GetToolResult().GetOutput(), event.GetNotice().GetText(),
	} {
		if len(text) > wire.Chunk {
			return fmt.Errorf("one event carried %d bytes, and the limit is %d", len(text), wire.Chunk)
		}
		if strings.Contains(text, dummySecret) {
			return fmt.Errorf("the event %s has a secret", quote(text))
		}
	}
	return nil
}

// spend allows a correction, which may take back no more than has been reported.
func (r *run) spend(u *pb.Usage) error {
	const rounding = 1e-9
	for i, step := range []float64{
		float64(u.GetInputTokens()), float64(u.GetOutputTokens()), float64(u.GetCacheReadTokens()), float64(u.GetCacheWriteTokens()), u.GetCostUsd(),
	} {
		if r.spent[i] += step; r.spent[i] < -rounding {
			return fmt.Errorf("a Usage took the sum below zero: %v", u)
		}
	}
	return nil
}

// commandLine is what any process in the sandbox can see of a command.
func commandLine(start *pb.ExecStart) string { return strings.Join(wire.Strings(start.GetArgv()), " ") }

// mentions reports whether text is in a command's arguments or variables.
func mentions(start *pb.ExecStart, text string) bool {
	return strings.Contains(commandLine(start), text) || strings.Contains(strings.Join(wire.Strings(start.GetEnv()), " "), text)
}

// gave reports whether any command was given text, in any way.
func (r *run) gave(text string) bool {
	return slices.ContainsFunc(r.commands, func(c *askedFor) bool {
		return mentions(c.ExecStart, text) || strings.Contains(c.stdin.String(), text)
	})
}

// withProgram makes a case's body of one that judges a run whose commands do as
// pretended, unless the agent turns out to be no program in the sandbox.
func withProgram(pretend pretence, judge func(*Suite, *run) error) func(context.Context, *Suite) error {
	return func(ctx context.Context, s *Suite) error {
		r := s.newRun()
		if err := s.invoke(ctx, r, pretend); err != nil {
			return err
		}
		if !s.isProgram(r) {
			return errNoProgram
		}
		return judge(s, r)
	}
}

const errNoProgram = skip("the provider declares no program, and gave the prompt to none")

func (s *Suite) isProgram(r *run) bool { return s.agent().GetProgram() != "" || r.gave(r.mark) }
