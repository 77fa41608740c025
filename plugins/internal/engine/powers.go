package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
)

// powers names each way in which the options reach into the host.
func powers(c config, host user) ([]string, error) {
	s, err := parse(c, nil)
	if err != nil {
		return nil, err
	}
	all, err := mounts.Powers(s.Mounts, s.bases)
	if err != nil {
		return nil, err
	}
	// Files in the worktree get these ids, and a set-id program there keeps them.
	if host.uid != 0 && s.UID != nil && *s.UID != host.uid {
		all = append(all, fmt.Sprintf("run as user %d instead of you", *s.UID))
	}
	if host.uid != 0 && s.GID != nil && *s.GID != host.gid {
		all = append(all, fmt.Sprintf("run as group %d instead of yours", *s.GID))
	}
	for _, group := range s.Groups {
		all = append(all, "join the group "+group)
	}
	for _, device := range s.resources.Devices {
		all = append(all, fmt.Sprintf("use the device %s (%s)", device.PathOnHost, device.CgroupPermissions))
	}
	for _, capability := range s.CapAdd {
		all = append(all, "add the capability "+strings.TrimPrefix(strings.ToUpper(capability), "CAP_"))
	}
	if !slices.Contains([]string{"", "none", "default", "bridge"}, s.Network) {
		all = append(all, "join the network "+s.Network)
	}
	if s.Runtime != "" {
		all = append(all, "use the container runtime "+s.Runtime)
	}
	return all, nil
}
