package core

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/tracker"
)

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
