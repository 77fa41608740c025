package engine

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/container"

	"github.com/sandcastle-go/sandcastle/internal/lazy"
	"github.com/sandcastle-go/sandcastle/plugins/docker"
	"github.com/sandcastle-go/sandcastle/plugins/internal/buildcontext"
	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	maxList = 256
	maxID   = 1<<31 - 1
)

var (
	namePattern       = lazy.Regexp(`^\w[\w.-]{0,127}$`)
	networkPattern    = lazy.Regexp(`^(container:)?\w[\w.-]{0,127}$`)
	capabilityPattern = lazy.Regexp(`^[A-Za-z_]{1,64}$`)
	devicePattern     = lazy.Regexp(`^(/dev/[\w./+-]{1,255})(?::(/dev/[\w./+-]{1,255}))?(?::([rwm]{1,3}))?$`)
	// Engines also take flags such as `bind` here, which would reach the host.
	tmpfsPattern = lazy.Regexp(`^(r[ow]|(no)?exec|nosuid|nodev|(size|nr_inodes)=\d{1,19}[kmgKMG%]?|mode=[0-7]{3,4}|[ug]id=\d{1,10})$`)
)

// settings are options that have been judged, in the engine's own terms.
type settings struct {
	docker.Options
	bases     mounts.Bases
	limits    sdk.Limits
	resources container.Resources
	// tmpfs maps absolute paths to their mount options.
	tmpfs map[string][]string
}

// parse judges the options, which must leave the required mounts in place.
func parse(c config, required []sdk.Mount) (settings, error) {
	s := settings{
		Options: c.Options,
		bases:   mounts.Bases{Repository: c.Repository, HostHome: c.HostEnv["HOME"], Workspace: workspace, Home: home},
		tmpfs:   map[string][]string{},
	}
	if s.Image == "" {
		s.Image = buildcontext.DefaultImage(c.Repository)
	}
	err := errors.Join(
		s.checkWords(),
		checkID("uid", s.UID),
		checkID("gid", s.GID),
		s.parseLimits(),
		each("groups", s.Groups, matching(namePattern, "a group's name or number")),
		each("cap_add", s.CapAdd, matching(capabilityPattern, "a capability such as SYS_PTRACE")),
		each("devices", s.Devices, s.parseDevice),
		each("tmpfs", s.Tmpfs, func(entry string) error { return s.parseTmpfs(entry, required) }),
	)
	if err != nil {
		return s, sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	return s, nil
}

func (s *settings) checkWords() error {
	if _, err := reference.ParseAnyReference(s.Image); err != nil {
		return fmt.Errorf("image %.300q: %w; give a name such as sandcastle:my-project", s.Image, err)
	}
	switch {
	case s.Network != "" && !networkPattern().MatchString(s.Network):
		return fmt.Errorf("network %.300q: give none, host or the name of a network", s.Network)
	case s.Runtime != "" && !namePattern().MatchString(s.Runtime):
		return fmt.Errorf("runtime %.300q: give the name of one of the engine's runtimes", s.Runtime)
	case !slices.Contains([]string{"", "z", "Z", "off"}, s.SELinuxLabel):
		return fmt.Errorf("selinux_label %.300q: give z, Z or off", s.SELinuxLabel)
	}
	return nil
}

func checkID(option string, id *int) error {
	if id != nil && (*id < 0 || *id > maxID) {
		return fmt.Errorf("%s %d: give a number from 0 to %d", option, *id, maxID)
	}
	return nil
}

func (s *settings) parseDevice(entry string) error {
	parts := devicePattern().FindStringSubmatch(entry)
	if parts == nil || strings.Contains(entry, "..") {
		return errors.New("give HOST[:SANDBOX][:rwm], with both paths under /dev")
	}
	device := container.DeviceMapping{PathOnHost: path.Clean(parts[1]), PathInContainer: parts[2], CgroupPermissions: parts[3]}
	if device.PathInContainer == "" {
		device.PathInContainer = device.PathOnHost
	}
	if device.CgroupPermissions == "" {
		device.CgroupPermissions = "rwm"
	}
	s.resources.Devices = append(s.resources.Devices, device)
	return nil
}

func (s *settings) parseTmpfs(entry string, required []sdk.Mount) error {
	name, options := entry, []string(nil)
	if at := strings.LastIndexByte(entry, ':'); at >= 0 {
		name, options = entry[:at], strings.FieldsFunc(entry[at+1:], func(r rune) bool { return r == ',' })
	}
	for _, option := range options {
		if !tmpfsPattern().MatchString(option) {
			return fmt.Errorf("%.40q is none of size=, nr_inodes=, mode=, uid=, gid=, ro, rw, exec, noexec, nosuid and nodev", option)
		}
	}
	target, err := s.bases.Target(name, required)
	if err != nil {
		return err
	}
	s.tmpfs[target] = options
	return nil
}

func each(option string, entries []string, judge func(string) error) error {
	if len(entries) > maxList {
		return fmt.Errorf("%s: %d are given, and the limit is %d: give fewer", option, len(entries), maxList)
	}
	for _, entry := range entries {
		if err := judge(entry); err != nil {
			return fmt.Errorf("%s %.300q: %w", option, entry, err)
		}
	}
	return nil
}

func matching(pattern func() *regexp.Regexp, want string) func(string) error {
	return func(entry string) error {
		if !pattern().MatchString(entry) {
			return errors.New("give " + want)
		}
		return nil
	}
}
