// Package service finds the API of this machine's Podman. Podman has no daemon, so
// where nothing serves that API it starts a service that lasts as long as this process.
package service

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Variables are those of the host that decide which Podman is meant.
var Variables = []string{
	"HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "DBUS_SESSION_BUS_ADDRESS", "REGISTRY_AUTH_FILE",
	"CONTAINERS_CONF", "CONTAINERS_CONF_OVERRIDE", "CONTAINERS_STORAGE_CONF", "CONTAINERS_REGISTRIES_CONF", "STORAGE_DRIVER", "STORAGE_OPTS",
}

// Podman is one store of containers and images. It can be saved, and leads a
// later process to the same store.
type Podman struct {
	// Env has NAME=value for those of Variables that are set.
	Env []string `json:"env"`
}

// Choose returns the Podman that the podman command would use with these variables.
func Choose(env map[string]string) *Podman {
	p := &Podman{}
	for _, name := range Variables {
		if env[name] != "" {
			p.Env = append(p.Env, name+"="+env[name])
		}
	}
	return p
}

// Address returns where the API is served. If it needs the podman program, it
// seeks that in the folders of path that are outside the repository.
func (p Podman) Address(ctx context.Context, path, repository string) (string, error) {
	if socket := p.usualSocket(os.Getuid()); socket != "" && listens(ctx, socket) {
		return "unix://" + socket, nil
	}
	program, err := findProgram(path, repository)
	if err != nil {
		return "", err
	}
	find := shared
	if runtime.GOOS != "linux" {
		find = machineSocket
	}
	socket, err := find(ctx, program, p.Env)
	return "unix://" + socket, err
}

// usualSocket is where systemd serves the API. There is none for a Podman that
// variables have set up, since that service would not have their settings.
func (p Podman) usualSocket(uid int) string {
	dir := fmt.Sprint("/run/user/", uid)
	for _, entry := range p.Env {
		if strings.HasPrefix(entry, "CONTAINERS_") || strings.HasPrefix(entry, "STORAGE_") {
			return ""
		}
		if value, ok := strings.CutPrefix(entry, "XDG_RUNTIME_DIR="); ok {
			dir = value
		}
	}
	if uid == 0 {
		dir = "/run"
	}
	return filepath.Join(dir, "podman", "podman.sock")
}

func listens(ctx context.Context, socket string) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}
