package engine

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// For the network `none` Docker still sets its own networking up, which takes longer
// than all the rest of a start. With that disabled the container has the same empty
// namespace with its loopback, and lacks only the names for that.
const (
	hostsPath     = "/etc/hosts"
	loopbackNames = "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n"
)

// offline reports whether the sandbox does without Docker's networking. Nothing but the
// runtime then brings the loopback up: runc does, but gVisor copies only what is up already.
func (p plan) offline(request sdk.CreateRequest) bool {
	return !p.podman && p.network(request).IsNone() && cmp.Or(p.Runtime, p.usualRuntime) == "runc"
}

// nameLoopback gives a container that is offline its /etc/hosts, unless the user has.
func (p plan) nameLoopback(request sdk.CreateRequest, l *layout) error {
	if !p.offline(request) || l.Bound(hostsPath) {
		return nil
	}
	file := filepath.Join(request.StateDir, "hosts")
	l.Binds = append(l.Binds, sdk.Mount{Host: file, Sandbox: hostsPath, ReadOnly: p.ReadOnly})
	// The agent may be another user, whatever the umask is.
	return errors.Join(os.WriteFile(file, []byte(loopbackNames), 0o644), os.Chmod(file, 0o644))
}
