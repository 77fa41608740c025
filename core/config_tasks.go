package core

import (
	"cmp"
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
