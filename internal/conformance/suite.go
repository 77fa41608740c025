// Package conformance has the cases that hold a provider to the plugin protocol,
// and runs them against a plugin's binary.
package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const usualPatience = 3 * time.Minute

// Subject is the provider to test. Its fields are described in plugins/sdk/conformance.
type Subject struct {
	Plugin     string
	Provider   string
	Options    sdk.Options
	HostEnv    map[string]string
	Repository string
	Patience   time.Duration
}

// Case is one thing that the protocol demands.
type Case struct {
	Name string
	// Demand says it to the plugin's author.
	Demand string

	needs []need
	run   func(ctx context.Context, s *Suite) error
}

// need returns why a case does not apply to a provider, or "" if it does.
type need func(*Suite) string

func unless(declared bool, capability string) string {
	if declared {
		return ""
	}
	return "the provider does not declare " + capability
}

// Status is how a case ended.
type Status string

// The statuses.
const (
	Passed  Status = "passed"
	Skipped Status = "skipped"
	Failed  Status = "failed"
)

// Outcome is what came of a case.
type Outcome struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Why is empty if it passed. It may quote the plugin, control characters and all.
	Why string `json:"why,omitempty"`
}

// skip is the error of a case that finds that it cannot judge.
type skip string

func (s skip) Error() string { return string(s) }

// Suite runs cases against one provider, one at a time.
type Suite struct {
	subject Subject
	options []byte
	// provider is the plugin process that cases use unless they need their own.
	provider *pluginhost.Provider
	// others are the rest, which end with the case.
	others []*pluginhost.Provider
	// whole is the context of the running case, without the limit of its patience.
	whole context.Context
	clock *time.Timer

	// Only one of these is used, by the provider's kind.
	sandboxes
	noModel *noModel
}

// Open starts the subject's plugin. The suite must be closed.
func Open(ctx context.Context, subject Subject) (*Suite, error) {
	subject.Patience = cmp.Or(subject.Patience, usualPatience)
	s := &Suite{subject: subject}
	var err error
	if s.provider, err = s.start(ctx); err != nil {
		return nil, err
	}
	if err := s.setUp(ctx); err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	return s, nil
}

func (s *Suite) setUp(ctx context.Context) error {
	options, err := s.provider.Fit(s.subject.Options)
	if err != nil {
		return err
	}
	s.options = options.JSON
	if s.provider.Kind == pluginhost.Sandbox {
		s.dir, err = tempDir()
		return err
	}
	if s.noModel, err = listenAsNoModel(); err != nil {
		return err
	}
	s.subject.HostEnv = s.noModel.asProxy(s.subject.HostEnv)
	return s.replace(ctx)
}

func tempDir() (string, error) {
	dir, err := os.MkdirTemp("", "sandcastle-conformance-")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func (s *Suite) start(ctx context.Context) (*pluginhost.Provider, error) {
	return pluginhost.Start(ctx, s.subject.Plugin, s.subject.Provider, s.subject.Repository, s.subject.HostEnv)
}

// another starts a second process of the plugin, as a second host would.
func (s *Suite) another() (*pluginhost.Provider, error) {
	defer s.offTheClock()()
	provider, err := s.start(s.whole)
	if err == nil {
		s.others = append(s.others, provider)
	}
	return provider, err
}

// restart ends the plugin as a host that exits does, and starts it again.
func (s *Suite) restart() error {
	defer s.offTheClock()()
	return s.replace(s.whole)
}

func (s *Suite) replace(ctx context.Context) error {
	next, err := s.start(ctx)
	if err != nil {
		return err
	}
	s.provider.Close()
	s.provider = next
	return nil
}

// offTheClock stops the case's clock, until the result starts it afresh.
func (s *Suite) offTheClock() func() {
	s.clock.Stop()
	return func() { s.clock.Reset(s.subject.Patience) }
}

// Cases returns the cases for the subject's kind of provider. Each stands alone,
// but in this order they make the fewest sandboxes.
func (s *Suite) Cases() []Case {
	if s.provider.Kind == pluginhost.Agent {
		return slices.Concat(pluginCases, runCases, offerCases)
	}
	return slices.Concat(pluginCases, placeCases, commandCases, streamCases, signalCases, terminalCases,
		mountCases, networkCases, tunnelCases, limitCases, serviceCases, endCases, attachCases)
}

// Run runs one case.
func (s *Suite) Run(ctx context.Context, c Case) Outcome {
	var skipped skip
	switch err := s.try(ctx, c); {
	case err == nil:
		return Outcome{Name: c.Name, Status: Passed}
	case errors.As(err, &skipped):
		return Outcome{Name: c.Name, Status: Skipped, Why: skipped.Error()}
	default:
		return Outcome{Name: c.Name, Status: Failed, Why: fmt.Sprintf("%v\nThe protocol demands: %s", err, c.Demand)}
	}
}

func (s *Suite) try(ctx context.Context, c Case) error {
	for _, need := range c.needs {
		if why := need(s); why != "" {
			return skip(why)
		}
	}
	s.whole = ctx
	ctx, cancel := context.WithCancelCause(ctx)
	s.clock = time.AfterFunc(s.subject.Patience, func() { cancel(fmt.Errorf("still waiting after %v", s.subject.Patience)) })
	defer func() {
		s.clock.Stop()
		cancel(nil)
		for _, other := range s.others {
			other.Close()
		}
		s.others = nil
	}()
	if !s.provider.Alive() {
		if err := s.restart(); err != nil {
			return err
		}
	}
	return c.run(ctx, s)
}

// Close destroys the sandboxes that are left, even if ctx has ended, and stops the plugin.
func (s *Suite) Close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	var failures []error
	if len(s.made) > 0 && !s.provider.Alive() {
		failures = append(failures, s.replace(ctx))
	}
	defer s.provider.Close()
	for _, b := range s.made {
		if err := s.provider.Destroy(ctx, s.options, b.ref); err != nil {
			failures = append(failures, fmt.Errorf("the sandbox %s may be left, so remove it by hand: %w", b.ref.GetId(), err))
		}
	}
	if s.noModel != nil {
		failures = append(failures, s.noModel.Close())
	}
	if s.dir != "" {
		failures = append(failures, removeBusy(s.dir))
	}
	return errors.Join(failures...)
}

// removeBusy removes a folder that a process which a provider let escape may still write in.
func removeBusy(dir string) (err error) {
	for range 20 {
		if err = files.RemoveAll(dir); err == nil {
			break
		}
	}
	return err
}
