package pipeline

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
)

// validator gathers findings about a config, and about a script if there is one.
type validator struct {
	Options
	ctx    context.Context
	config *core.Config
	// unread is set if the config could not be read, so that nothing is known of its keys.
	unread bool
	found  Findings
	// ofConfig are the messages about the config, which each call would repeat.
	ofConfig map[string]bool
}

// Validate finds what is wrong with the config that is nearest to dir, and with a script,
// by default the usual one. It runs nothing of either. If there is no script, the
// config is judged as `sandcastle run` would use it.
func Validate(ctx context.Context, dir, script string, options Options) Findings {
	ctx, release := pluginhost.Keep(ctx)
	defer release()
	config, err := core.LoadConfig(dir)
	v := &validator{Options: options, ctx: ctx, config: config, unread: err != nil, ofConfig: map[string]bool{}}
	v.inConfig(err)

	var p *Pipeline
	scripted := script != "" || files.Exists(usualScript(config))
	if scripted {
		if p, err = Load(config, script); err != nil {
			v.found = append(v.found, Finding{File: shortPath(cmp.Or(script, usualScript(config))), Message: err.Error()})
		}
	}
	v.checkTrust(p)
	if !v.unread {
		v.checkProfiles(scripted)
	}
	if p != nil {
		v.found = append(v.found, p.Findings...)
		v.checkScript(p)
	}
	slices.SortStableFunc(v.found, func(a, b Finding) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) })
	seen := map[Finding]bool{}
	return slices.DeleteFunc(v.found, func(f Finding) bool {
		defer func() { seen[f] = true }()
		return seen[f]
	})
}

func (v *validator) configPath() string { return filepath.Join(v.config.Folder(), "config.toml") }

// inConfig adds errors, which may start with the config's path and a line.
func (v *validator) inConfig(err error) {
	if err == nil {
		return
	}
	texts := []string{err.Error()}
	place := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(strings.ToValidUTF8(v.configPath(), "")) + `(?::(\d+))?: `)
	if len(place.FindAllString(texts[0], 2)) > 1 {
		texts = strings.Split(texts[0], "\n")
	}
	for _, text := range texts {
		f := Finding{File: shortPath(v.configPath()), Message: text}
		if match := place.FindStringSubmatch(text); match != nil {
			f.Line, _ = strconv.Atoi(match[1])
			f.Message = strings.TrimPrefix(text, match[0])
		}
		v.found, v.ofConfig[text] = append(v.found, f), true
	}
}

// checkTrust also settles whether providers may act on the options that the files give them.
func (v *validator) checkTrust(p *Pipeline) {
	if v.Trust {
		return
	}
	scripts := AllScripts(v.config)
	if p != nil {
		scripts = p.Scripts()
	}
	// An error is one that the other checks come upon too.
	powers, err := v.config.Powers(v.ctx, scripts...)
	if v.Trust = err == nil && len(powers) == 0; len(powers) > 0 {
		v.found = append(v.found, Finding{File: shortPath(v.config.Folder()), Warning: true,
			Message: "you will be asked to agree to this, or can run `sandcastle trust`:\n- " + strings.Join(powers, "\n- ")})
	}
}

func (v *validator) checkProfiles(scripted bool) {
	if _, err := v.config.Options(v.Profile); v.Profile != "" && !slices.Contains(v.config.Profiles(), v.Profile) {
		v.inConfig(err)
	}
	for _, profile := range append([]string{""}, v.config.Profiles()...) {
		options, err := v.config.Options(profile)
		found := core.Validation{Problems: []error{err}}
		if err == nil {
			found = core.Validate(v.ctx, v.asConfigured(options, scripted))
			tasks, err := v.config.TaskOptions(profile)
			found.Problems = append(found.Problems, cmp.Or(err, tasks.Validate(v.ctx)))
		}
		v.underProfile(profile, found)
	}
}

// asConfigured is a run with the config's options, and whatever a flag or a script may add.
func (v *validator) asConfigured(o core.RunOptions, scripted bool) core.PlannedCall {
	var unknown []string
	usual := o.PromptFile == filepath.Join(v.config.Folder(), "prompt.md")
	if o.Prompt == "" && (o.PromptFile == "" || scripted && usual) {
		unknown = append(unknown, "prompt", "prompt_file")
	}
	if scripted {
		unknown = append(unknown, "args", "agent")
		if o.Strategy == "" || o.Strategy == core.StrategyBranch && o.Branch == "" {
			unknown = append(unknown, "strategy")
		}
	} else if o.PromptFile != "" {
		o.Args = merged(o.Args, v.Args)
	}
	o.Trust = v.Trust
	return core.PlannedCall{Options: o, Unknown: func(key string) bool { return slices.Contains(unknown, key) }}
}

func (v *validator) underProfile(profile string, found core.Validation) {
	add := func(message string, warning bool) {
		if v.ofConfig[message] {
			return
		}
		v.ofConfig[message] = true
		if message = strings.TrimPrefix(message, v.configPath()+": "); profile != "" {
			message = "with the profile " + profile + ": " + message
		}
		v.found = append(v.found, Finding{File: shortPath(v.configPath()), Message: message, Warning: warning})
	}
	for _, err := range found.Problems {
		if err != nil {
			add(err.Error(), false)
		}
	}
	for _, warning := range found.Warnings {
		add(warning, true)
	}
}

func merged[V any](under, over map[string]V) map[string]V {
	all := map[string]V{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}
