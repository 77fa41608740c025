package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"slices"

	"github.com/distribution/reference"
	"github.com/docker/go-units"

	"github.com/sandcastle-go/sandcastle/plugins/apple"
	"github.com/sandcastle-go/sandcastle/plugins/internal/buildcontext"
	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	maxID   = 1<<31 - 1
	maxCPUs = 1024
	maxDNS  = 16
	// A machine does not start with less than minMemory. The program's own default of
	// 1 GiB, with no swap, is too little for an agent and a compiler.
	minMemory     = 200 * units.MiB
	defaultMemory = "4g"
	// usualID stands in for a host user who is root.
	usualID = 1000
)

var networkPattern = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// settings are options that have been judged, with their defaults.
type settings struct {
	apple.Options
	uid, gid int
	memory   int64
	bases    mounts.Bases
	mounts   []mounts.Option
}

func parse(c config) (settings, error) {
	s := settings{
		Options: c.Options,
		uid:     *cmp.Or(c.Options.UID, new(cmp.Or(os.Getuid(), usualID))),
		gid:     *cmp.Or(c.Options.GID, new(cmp.Or(os.Getgid(), usualID))),
		bases:   mounts.Bases{Repository: c.Repository, HostHome: c.HostEnv["HOME"], Workspace: workspace, Home: home},
	}
	s.Image = cmp.Or(s.Image, buildcontext.DefaultImage(c.Repository))
	for _, m := range s.Mounts {
		s.mounts = append(s.mounts, mounts.Option(m))
	}
	if err := errors.Join(s.checkWords(), s.parseNumbers()); err != nil {
		return s, sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	return s, nil
}

func (s *settings) checkWords() error {
	if _, err := reference.ParseNormalizedNamed(s.Image); err != nil {
		return fmt.Errorf("image %.300q: %w; give a name such as sandcastle:my-project", s.Image, err)
	}
	if s.Network == "host" || s.Network != "" && !networkPattern.MatchString(s.Network) {
		return fmt.Errorf("network %.300q: give none, or a name from `container network list`", s.Network)
	}
	if len(s.DNS) > maxDNS {
		return fmt.Errorf("dns: %d are given, and the limit is %d: give fewer", len(s.DNS), maxDNS)
	}
	for _, server := range s.DNS {
		if address, err := netip.ParseAddr(server); err != nil || address.Zone() != "" {
			return fmt.Errorf("dns %.300q: give an IP address", server)
		}
	}
	return nil
}

func (s *settings) parseNumbers() (err error) {
	s.memory, err = units.RAMInBytes(cmp.Or(s.Memory, defaultMemory))
	switch {
	case err != nil || s.memory < minMemory || s.memory > units.PiB:
		return fmt.Errorf("memory %.300q: give a size from %dm to 1p, such as 512m or 8g", s.Memory, minMemory/units.MiB)
	case s.CPUs < 0 || s.CPUs > maxCPUs:
		return fmt.Errorf("cpus %d: give a number from 1 to %d", s.CPUs, maxCPUs)
	case s.uid < 1 || s.uid > maxID:
		return fmt.Errorf("uid %d: give a number from 1 to %d; for root, use a hook with `sudo`", s.uid, maxID)
	case s.gid < 0 || s.gid > maxID:
		return fmt.Errorf("gid %d: give a number from 0 to %d", s.gid, maxID)
	}
	return nil
}

func (s settings) user() string { return fmt.Sprintf("%d:%d", s.uid, s.gid) }

func (s settings) dnsFlags() (flags []string) {
	for _, server := range s.DNS {
		flags = append(flags, "--dns", server)
	}
	return flags
}

// powers names each way in which the options reach into the host. Ids are not among
// them, since the machine does all its work on shared files as the host's user.
func powers(c config) ([]string, error) {
	s, err := parse(c)
	if err != nil {
		return nil, err
	}
	all, err := mounts.Powers(s.mounts, s.bases)
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"", "none", "default"}, s.Network) {
		all = append(all, "join the network "+s.Network)
	}
	for _, server := range s.DNS {
		all = append(all, "use the name server "+server)
	}
	return all, nil
}
