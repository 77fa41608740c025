package pipeline

import (
	"slices"

	"github.com/sandcastle-go/sandcastle/core"
)

// layNetwork lays the user's flags over a call's options, which it may inherit from a sandbox or a worktree.
func (in *interpreter) layNetwork(c *call, inherits bool, o *core.RunOptions) {
	if in.NetworkMode != "" {
		o.NetworkMode = in.NetworkMode
	}
	switch listless := o.NetworkMode == core.NetworkOpen || o.NetworkMode == core.NetworkNone; {
	case listless && in.NetworkMode != "":
		o.AllowHosts = nil
	case listless && (c.gives("network") || inherits): // The hosts are meant for the script's other calls.
		return
	}
	for _, host := range in.AllowHosts {
		if !slices.Contains(o.AllowHosts, host) {
			o.AllowHosts = append(slices.Clip(o.AllowHosts), host)
		}
	}
}
