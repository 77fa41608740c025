package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// Finding is one thing that [Diagnose] looked at.
type Finding struct {
	Topic FindingTopic `json:"topic"`
	// Name says which plugin, sandbox or agent.
	Name   string `json:"name,omitempty"`
	Health Health `json:"health"`
	// InUse marks the sandbox and the agent that a run here would use.
	InUse bool `json:"inUse,omitempty"`
	// Facts are what was found. Problems each come with their cure.
	Facts    []string `json:"facts,omitempty"`
	Problems []string `json:"problems,omitempty"`
}

// FindingTopic is what a [Finding] is about.
type FindingTopic string

// The topics.
const (
	TopicGit        FindingTopic = "git"
	TopicRepository FindingTopic = "repository"
	TopicConfig     FindingTopic = "config"
	TopicPlugin     FindingTopic = "plugin"
	TopicSandbox    FindingTopic = "sandbox"
	TopicAgent      FindingTopic = "agent"
)

// Health is how a [Finding] bears on a run.
type Health string

const (
	// HealthOK means that it works.
	HealthOK Health = "ok"
	// HealthUnavailable means that it does not, and that a run here does not need it.
	HealthUnavailable Health = "unavailable"
	// HealthProblem means that it stands in a run's way.
	HealthProblem Health = "problem"
)

// DiagnoseOptions say which run [Diagnose] has in mind.
type DiagnoseOptions struct {
	// Dir is by default the current folder, and Profile is one of its config's.
	Dir, Profile string
}

// Diagnose looks at what a run would need, and at every other installed provider.
// It changes nothing, and fails only if ctx ends.
func Diagnose(ctx context.Context, options DiagnoseOptions) ([]Finding, error) {
	d := &diagnosis{}
	run, configErr := configuredOptions(options.Dir, options.Profile)
	d.request = newRequest(toShell, run)
	defer d.request.close()

	version, err := git.Version(ctx, d.request.path("."))
	d.add(Finding{Topic: TopicGit, Facts: []string{version}}, true, err)
	if err == nil {
		d.examineRepository(ctx, configErr)
	}
	var providers []*pluginhost.Provider
	for _, plugin := range pluginhost.Survey(ctx, pluginhost.PlaceOf(d.request.path("."))) {
		d.add(Finding{Topic: TopicPlugin, Name: plugin.Name, Facts: []string{strings.TrimSpace(strings.TrimSuffix(plugin.Version+" at "+plugin.Path, " at "))}}, true, plugin.Err)
		providers = append(providers, plugin.Providers...)
	}
	slices.SortStableFunc(providers, func(a, b *pluginhost.Provider) int { return cmp.Compare(b.Kind, a.Kind) })
	for _, p := range providers {
		d.examineProvider(ctx, p)
		p.Close()
	}
	return d.findings, context.Cause(ctx)
}

func configuredOptions(dir, profile string) (RunOptions, error) {
	config, err := LoadConfig(dir)
	if err != nil {
		return RunOptions{Dir: dir}, err
	}
	options, err := config.Options(profile)
	options.Dir = dir
	return options, err
}

type diagnosis struct {
	// request has the providers in use, if the config is sound and trusted.
	request  *request
	sound    bool
	checkout string
	// env has what a run would give any agent.
	env      environment.Vars
	findings []Finding
}

func (d *diagnosis) add(finding Finding, needed bool, problems ...error) {
	finding.Facts = slices.DeleteFunc(finding.Facts, func(fact string) bool { return fact == "" })
	finding.Health = HealthOK
	for _, problem := range problems {
		if problem == nil {
			continue
		}
		finding.Problems, finding.Health = append(finding.Problems, problem.Error()), HealthUnavailable
		if needed {
			finding.Health = HealthProblem
		}
	}
	d.findings = append(d.findings, finding)
}

func (d *diagnosis) examineRepository(ctx context.Context, configErr error) {
	r := d.request
	if err := r.locate(ctx); err != nil {
		d.add(Finding{Topic: TopicRepository}, !errors.Is(err, git.ErrNoRepository), err)
		return
	}
	d.checkout = r.project.Repo.Dir
	providersErr := r.openProviders(ctx) // The default strategy depends on the sandbox.
	d.add(Finding{Topic: TopicRepository, Facts: []string{d.checkout}}, true, r.planWorktree(ctx))

	file, envErr := r.envFile()
	d.env, _ = file.Resolve()
	// Their commands are not run, since they may ask for a passphrase.
	d.env = environment.Merge(d.env, r.Secrets, r.Env)
	configErr = cmp.Or(configErr, envErr, r.validateSetUp(), providersErr)
	if configErr == nil {
		configErr = r.checkTrust(ctx)
	}
	if d.sound = configErr == nil; d.sound {
		_ = r.checkSandbox(ctx) // It settles which one is in use; that one's finding has the error.
	}
	fact := r.project.Path("config.toml")
	if !files.Exists(fact) {
		fact = "none, so the defaults apply"
	}
	d.add(Finding{Topic: TopicConfig, Facts: []string{fact}}, true, configErr)
}

func (d *diagnosis) examineProvider(ctx context.Context, p *pluginhost.Provider) {
	finding := Finding{Topic: FindingTopic(p.Kind), Name: p.Name()}
	options := pluginhost.Options{JSON: []byte("{}")}
	for _, used := range []*provider{d.request.agent, d.request.sandbox} {
		if d.sound && used != nil && used.Kind == p.Kind && used.Name() == p.Name() {
			finding.InUse, options = true, used.options
		}
	}
	checkErr := p.Check(ctx, options.JSON)
	facts, explainErr := p.Explain(ctx, options.JSON)
	finding.Facts = append([]string{p.Description.GetSummary()}, facts...)
	problems := []error{cmp.Or(checkErr, explainErr)}
	if p.Kind == pluginhost.Agent {
		problems = append(problems, d.findProgram(p, &finding), d.findKey(p, options, &finding))
	}
	d.add(finding, finding.InUse, problems...)
}

func (d *diagnosis) findProgram(p *pluginhost.Provider, finding *Finding) error {
	traits := p.Description.GetAgent()
	if traits.GetProgram() == "" {
		return nil
	}
	if used := d.request.sandbox; used != nil && used.Description.GetSandbox().GetImages() {
		finding.Facts = append(finding.Facts, fmt.Sprintf("%s must be in the image: `%s`", traits.GetProgram(), traits.GetInstall()))
		return nil
	}
	for _, dir := range files.SearchPath(d.checkout) {
		if path := filepath.Join(dir, traits.GetProgram()); files.IsProgram(path) {
			finding.Facts = append(finding.Facts, "program: "+path)
			return nil
		}
	}
	return fmt.Errorf("%s is not on your PATH: install it with `%s`", traits.GetProgram(), traits.GetInstall())
}

func (d *diagnosis) findKey(p *pluginhost.Provider, options pluginhost.Options, finding *Finding) error {
	declared := p.Description.GetAgent().GetEnv()
	env := environment.Merge(environment.Inherited(declared), d.env, options.Env)
	var keys, present []string
	for _, variable := range declared {
		if name := variable.GetName(); variable.GetSecret() {
			if keys = append(keys, name); env[name] != "" {
				present = append(present, name)
			}
		}
	}
	// An agent that calls its model from the host may call one that takes no key.
	local := slices.IndexFunc(declared, func(v *pb.Variable) bool { return v.GetEndpoint() && v.GetHostOnly() && env[v.GetName()] != "" })
	switch {
	case len(present) == 0 && local >= 0:
		finding.Facts = append(finding.Facts, "no key for the endpoint in "+declared[local].GetName())
	case len(present) > 0:
		finding.Facts = append(finding.Facts, "key: "+strings.Join(present, ", "))
	case finding.InUse && len(d.request.agent.asked) > 0:
		finding.Facts = append(finding.Facts, "no key, but it may "+strings.Join(d.request.agent.asked, "; "))
	case len(keys) > 0:
		return fmt.Errorf("it has no key: set %s, in your environment, in .sandcastle/.env or under [secrets] in the config", strings.Join(keys[:min(len(keys), 3)], " or "))
	}
	return nil
}
