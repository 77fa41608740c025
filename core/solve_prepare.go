package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/python"
	"github.com/sandcastle-go/sandcastle/core/internal/redact"
	"github.com/sandcastle-go/sandcastle/core/internal/scratch"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// solver is one call of Solve. It holds plugins and a folder until it is closed.
type solver struct {
	SolveOptions
	// request has the agent, and the sandbox that is the script's.
	request      *request
	agentSandbox sdk.SandboxSpec
	agentEnv     environment.Vars
	// scriptEnv is pip's too.
	scriptEnv environment.Vars
	scratch   *scratch.Folder
	python    *python.Python
	hider     *redact.Redactor
	result    *SolveResult
	notifying sync.Mutex
}

// prepare finds all that can be found wrong before a model is paid.
func (s *solver) prepare(ctx context.Context) error {
	options, err := s.run()
	if err = cmp.Or(err, s.complete()); err != nil {
		return refusal.Of(err)
	}
	r := newRequest(toIterate, options)
	s.request = r
	for _, step := range []func(context.Context) error{s.locate, r.validate, r.openAgent, s.chooseSandbox, r.checkAgent, s.gatherAgentEnv, r.checkHostKey, s.findPython} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *solver) locate(ctx context.Context) error {
	r := s.request
	if _, err := os.Stat(r.Dir); err != nil {
		return refusal.Errorf("cannot work in that folder: %w", err)
	}
	err := r.locate(ctx)
	if errors.Is(err, git.ErrNoRepository) {
		r.project, err = project.Outside(project.Nearest(r.Dir)), nil
	}
	return err
}

// chooseSandbox takes the first that can work here.
func (s *solver) chooseSandbox(ctx context.Context) error {
	r := s.request
	var passedOver []error
	for _, name := range sandboxCandidates(r.project, s.Sandbox.Name) {
		err := s.openSandbox(ctx, name)
		if errors.Is(err, pluginhost.ErrNotFound) && len(passedOver) > 0 {
			break
		} else if err != nil {
			return errors.Join(append(passedOver, err)...)
		}
		if err = r.sandbox.Check(ctx, r.sandbox.options.JSON); err == nil {
			for _, err := range passedOver {
				s.notify(fmt.Sprintf("using %s instead of %v", name, err))
			}
			return nil
		}
		if passedOver = append(passedOver, &SandboxError{Sandbox: name, Err: withPulling(name, err)}); pluginhost.Class(err) != sdk.FailureUnavailable {
			break
		}
	}
	return errors.Join(passedOver...)
}

// withPulling replaces the cure for a missing image, which is meant for a project's own.
func withPulling(engine string, err error) error {
	missing, _, cut := strings.Cut(err.Error(), "; build it with:")
	if _, image, named := strings.Cut(missing, "there is no image "); cut && named {
		return fmt.Errorf("%s: get it with `%s pull %s`, or name another that has python3 and pip with --sandbox-image", missing, engine, image)
	}
	return err
}

func (s *solver) openSandbox(ctx context.Context, name string) error {
	r := s.request
	found, err := pluginhost.Open(ctx, pluginhost.Sandbox, name, placeOf(r.project))
	if err != nil {
		return err
	}
	defer found.Close()
	traits := found.Description.GetSandbox()
	if traits.GetIsolation() != sdk.BindMount || !traits.GetLimits() {
		return refusal.Errorf("the sandbox %s cannot run a script with limits and with packages from this machine: choose one of %s with --sandbox", name, strings.Join(fallbackSandboxes, ", "))
	}
	s.agentSandbox = sdk.SandboxSpec{Name: name, Options: s.Sandbox.Options}
	r.Sandbox, r.fallbacks = s.agentSandbox, []string{name}
	if traits.GetImages() {
		s.chooseImages()
	}
	if err := r.openNextSandbox(ctx); err != nil {
		return err
	}
	return r.checkTrust(ctx)
}

// chooseImages keeps a project's image, which has its agent and maybe no Python, for the agent.
func (s *solver) chooseImages() {
	r := s.request
	named, isNamed := s.Sandbox.Options[imageOption]
	image := cmp.Or(s.SandboxImage, os.Getenv("SANDBOX_IMAGE"))
	if image != "" || slices.Equal(named, r.configured.Sandbox.Options[imageOption]) {
		r.Sandbox.Options = sdk.Options{}
		maps.Copy(r.Sandbox.Options, s.Sandbox.Options)
		maps.Copy(r.Sandbox.Options, sdk.OptionsOf(map[string]string{imageOption: cmp.Or(image, defaultScriptImage)}))
	}
	if !isNamed && impliedSandbox(r.project) == "" {
		s.agentSandbox = r.Sandbox
	}
}

func (s *solver) findPython(ctx context.Context) (err error) {
	r := s.request
	s.scriptEnv = environment.Vars{}
	for _, name := range append([]string{"PIP_TRUSTED_HOST"}, indexVariables...) {
		if value := os.Getenv(name); value != "" {
			s.scriptEnv[name] = value
		}
	}
	s.scriptEnv = r.withoutKeys(environment.Merge(s.scriptEnv, r.sandbox.options.Env, r.Env))
	s.hider = redact.New(r.secrets())
	if s.scratch, err = scratch.New(); err != nil {
		return err
	}
	s.python, err = python.Find(ctx, python.Host{Within: s.within, Scratch: s.scratch.Dir, Cache: s.scratch.Cache("python-1"), Env: s.scriptEnv})
	return s.explain(err)
}

func (s *solver) explain(err error) error {
	if !errors.Is(err, python.ErrMissing) && !errors.Is(err, python.ErrNoPip) {
		return err
	}
	cure := "install python3 and pip on this machine, or use --sandbox docker"
	if s.request.sandbox.Description.GetSandbox().GetImages() {
		cure = "name an image that has python3 and pip with --sandbox-image"
	}
	return &SandboxError{Sandbox: s.request.sandbox.Name(), Err: fmt.Errorf("%w: %s", err, cure)}
}

func (s *solver) redact(text string) string {
	if s.hider == nil {
		return text
	}
	return s.hider.String(text)
}

func (s *solver) notify(text string) {
	s.notifying.Lock()
	defer s.notifying.Unlock()
	if s.OnNotice != nil {
		s.OnNotice(s.redact(text))
	}
}

func (s *solver) close() {
	if s.request != nil {
		s.request.close()
	}
	if s.scratch != nil {
		if err := s.scratch.Remove(); err != nil {
			s.notify("cleaning up: " + err.Error())
		}
	}
}
