package core

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/config"
	"github.com/sandcastle-go/sandcastle/core/internal/tracker"
)

// configuredTracker is what a repository's files said when they were read.
type configuredTracker struct {
	Tracker
	powers []string
}

// TaskOptions returns the config's tracker, with a profile laid over it unless that is
// empty. Its commands need the user's [Trust], unless the caller changes them.
func (c *Config) TaskOptions(profile string) (TaskOptions, error) {
	run, err := c.Options(profile)
	if err != nil {
		return TaskOptions{}, err
	}
	o := TaskOptions{Dir: c.dir, gitTimeout: run.GitTimeout}
	o.apply(c.file.Tracker)
	overlay := c.file.Profiles[profile].Tracker
	if overlay.List != nil && (overlay.Namespace == nil || *overlay.Namespace != o.Tracker.Namespace) {
		// It may be another service with the same ids, which the first one's command must not close.
		o.Tracker = Tracker{Name: tracker.Command, Namespace: profile, Timeout: o.Tracker.Timeout}
	}
	o.apply(overlay)
	o.configured = &configuredTracker{o.Tracker, slices.Concat(commandPowers(c.base, o.Tracker.List, o.Tracker.Close), beadsPowers(c.base))}
	return o, nil
}

func (o *TaskOptions) apply(s config.Tracker) {
	if s.Name != nil {
		o.OverrideTracker(*s.Name)
	}
	set(&o.Tracker.Label, s.Label)
	set(&o.Tracker.List, s.List)
	set(&o.Tracker.Close, s.Close)
	set(&o.Tracker.Namespace, s.Namespace)
	o.Tracker.Timeout = cmp.Or(s.Timeout.Duration, o.Tracker.Timeout)
}

// OverrideTracker chooses a tracker by name, as a profile or a flag does: the settings
// of a different one are dropped. An empty name changes nothing.
func (o *TaskOptions) OverrideTracker(name string) {
	if name != "" && name != tracker.Settings(o.Tracker).Kind() {
		o.Tracker = Tracker{Name: name, Timeout: o.Tracker.Timeout}
	}
}

// powers lists what the repository's files would have the tracker do on the host.
func (b *backlog) powers() []string {
	dir := filepath.Dir(b.project.Path())
	if b.Tracker.Name == tracker.Beads {
		return beadsPowers(dir)
	}
	if b.configured == nil {
		return nil
	}
	return commandPowers(dir, slices.DeleteFunc([]string{b.Tracker.List, b.Tracker.Close}, func(command string) bool {
		return command != b.configured.List && command != b.configured.Close
	})...)
}

func commandPowers(dir string, commands ...string) []string {
	var powers []string
	for _, command := range commands {
		if command != "" {
			powers = append(powers, runningPower(dir, command))
		}
	}
	return powers
}

func beadsPowers(dir string) []string {
	if found := tracker.BeadsFiles(dir); found != "" {
		return []string{fmt.Sprintf("have bd use these files on the host (%s)", found)}
	}
	return nil
}

func (b *backlog) checkTrust(ctx context.Context) error {
	powers := b.powers()
	if b.Trust {
		// A pipeline merges agents' work as it goes, and that is not what was trusted.
		powers = slices.DeleteFunc(powers, func(power string) bool { return b.configured == nil || slices.Contains(b.configured.powers, power) })
	}
	return requireTrust(ctx, b.project, powers)
}

// trackerPowers lists the powers of a profile's tracker that the user has not agreed to.
func (c *Config) trackerPowers(ctx context.Context, profile string) ([]string, error) {
	options, err := c.TaskOptions(profile)
	if err != nil || options.Tracker == (Tracker{}) {
		return nil, err
	}
	b, err := options.open(ctx)
	if err != nil {
		return nil, err
	}
	return withoutTrusted(ctx, b.project, b.powers())
}
