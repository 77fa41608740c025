package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/plugininfo"
	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/internal/conformance"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// pluginTrial is a run of the conformance suite on a plugin.
type pluginTrial struct {
	Passed    bool            `json:"passed"`
	Plugin    string          `json:"plugin"`
	Providers []providerTrial `json:"providers"`
	failure

	subject conformance.Subject
	only    []string
	out     view.Output
}

type providerTrial struct {
	Name  string                `json:"name"`
	Cases []conformance.Outcome `json:"cases"`
}

func (a *app) pluginTest() *cobra.Command {
	trial := &pluginTrial{Providers: []providerTrial{}}
	var provider string
	command := &cobra.Command{
		Use:   "test NAME",
		Short: "Hold a plugin, in any language, to the protocol",
		Long: "Hold a plugin, in any language, to the protocol.\n\n" + pluginNameHelp + `
A sandbox provider is asked for up to eleven real sandboxes, which may cost money.
An agent provider needs no model. The exit code is 1 if a case fails.`,
		Example: `  sandcastle plugin test ./sandcastle-plugin-mine
  sandcastle plugin test docker --opt image=alpine --case signals`,
		ValidArgsFunction: a.completePlugins,
	}
	flags := command.Flags()
	flags.StringArray("opt", nil, "`KEY=VALUE`, an option of the provider; may be repeated")
	flags.StringVar(&provider, "provider", "", "test only the plugin's provider of this `NAME`")
	flags.StringArrayVar(&trial.only, "case", nil, "run only the `CASE` of this name; may be repeated")
	flags.Var(lengthValue{length: &trial.subject.Patience}, "case-timeout", "how long one case may take (default 3m)")
	return pluginVerb(a, command, func(ctx context.Context, args []string) (*pluginTrial, error) {
		ctx, stop := untilSignal(ctx)
		defer stop()
		options, err := pairsOf(flags, "opt")
		if err != nil {
			return nil, err
		}
		plugin, err := plugininfo.Find(ctx, a.dir, args[0])
		if err != nil {
			return nil, err
		}
		trial.Plugin, trial.out = plugin.Path, a.forPeople()
		trial.subject.Plugin, trial.subject.Options, trial.subject.Repository = plugin.Path, sdk.OptionsOf(options), pluginhost.PlaceOf(a.dir).Checkout
		err = trial.run(ctx, plugin, provider)
		trial.Passed, trial.failure = err == nil, failureOf(err)
		return trial, err
	}, func(*pluginTrial) {})
}

// run tests each provider, or the one that is chosen.
func (t *pluginTrial) run(ctx context.Context, plugin pluginhost.Plugin, chosen string) error {
	names := []string{chosen}
	if chosen == "" {
		names = nil
		for _, provider := range plugin.Providers {
			names = append(names, provider.Name())
		}
	}
	if len(names) == 0 {
		return fmt.Errorf("the plugin %s serves no agent or sandbox provider", plugin.Path)
	}
	var errs []error
	for _, name := range names {
		if errs = append(errs, t.runProvider(ctx, name)); ctx.Err() != nil {
			break
		}
	}
	err := errors.Join(errs...)
	if exitCode(err) == exitRefused && len(names) > 1 {
		err = fmt.Errorf("%w\nThe plugin has several providers: test one at a time with --provider", err)
	}
	return err
}

func (t *pluginTrial) runProvider(ctx context.Context, name string) (err error) {
	t.subject.Provider = name
	suite, err := conformance.Open(ctx, t.subject)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, suite.Close(ctx)) }()
	cases, err := t.choose(suite.Cases())
	if err != nil {
		return err
	}
	fmt.Fprintln(t.out, "Testing", printable.Line(name, 100))
	trial, by := providerTrial{Name: name, Cases: []conformance.Outcome{}}, map[conformance.Status][]string{}
	defer func() { t.Providers = append(t.Providers, trial) }()
	for _, c := range cases {
		outcome := suite.Run(ctx, c)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		view.Outcome(t.out, outcome)
		trial.Cases, by[outcome.Status] = append(trial.Cases, outcome), append(by[outcome.Status], c.Name)
	}
	failed := by[conformance.Failed]
	fmt.Fprintf(t.out, "%d passed, %d skipped, %d failed\n", len(by[conformance.Passed]), len(by[conformance.Skipped]), len(failed))
	if len(failed) > 0 {
		return fmt.Errorf("%s fails %s", name, strings.Join(failed, ", "))
	}
	return nil
}

func (t *pluginTrial) choose(cases []conformance.Case) ([]conformance.Case, error) {
	var known []string
	for _, c := range cases {
		known = append(known, c.Name)
	}
	for _, name := range t.only {
		if !slices.Contains(known, name) {
			return nil, refuse(fmt.Errorf("there is no case %.100q for %s: %s", name, t.subject.Provider, suggest.Hint(name, known)))
		}
	}
	return slices.DeleteFunc(cases, func(c conformance.Case) bool { return len(t.only) > 0 && !slices.Contains(t.only, c.Name) }), nil
}
