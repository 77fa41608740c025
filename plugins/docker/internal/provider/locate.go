package provider

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/internal/engine"
)

const (
	systemSocket = "/var/run/docker.sock"
	maxConfig    = 16 << 20
)

// locate chooses an engine in the docker command's order: DOCKER_HOST,
// DOCKER_CONTEXT, the current context, the usual socket.
func locate(_ context.Context, env map[string]string) (engine.Endpoint, error) {
	dir := env["DOCKER_CONFIG"]
	if dir == "" && env["HOME"] != "" {
		dir = filepath.Join(env["HOME"], ".docker")
	}
	if env["DOCKER_HOST"] != "" {
		return fromVariables(env, dir), nil
	}
	var config struct {
		CurrentContext string `json:"currentContext"`
	}
	if dir != "" && env["DOCKER_CONTEXT"] == "" {
		if err := readJSON(filepath.Join(dir, "config.json"), &config); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return engine.Endpoint{}, err
		}
	}
	if name := cmp.Or(env["DOCKER_CONTEXT"], config.CurrentContext, "default"); name != "default" {
		return fromContext(name, dir)
	}
	return engine.Endpoint{Host: "unix://" + usualSocket(systemSocket, env["XDG_RUNTIME_DIR"])}, nil
}

func fromVariables(env map[string]string, dir string) engine.Endpoint {
	endpoint := engine.Endpoint{Host: env["DOCKER_HOST"]}
	if !strings.Contains(endpoint.Host, "://") {
		endpoint.Host = "tcp://" + endpoint.Host
	}
	if verify := env["DOCKER_TLS_VERIFY"] != ""; verify || env["DOCKER_TLS"] != "" {
		endpoint.TLS = &engine.TLS{Dir: cmp.Or(env["DOCKER_CERT_PATH"], dir), SkipVerify: !verify}
	}
	return endpoint
}

func fromContext(name, dir string) (engine.Endpoint, error) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	err := fs.ErrNotExist
	if dir != "" {
		err = readJSON(filepath.Join(dir, "contexts", "meta", id, "meta.json"), &meta)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return engine.Endpoint{}, fmt.Errorf("there is no Docker context %q; choose one from `docker context ls`", name)
	}
	if err != nil {
		return engine.Endpoint{}, err
	}
	found := meta.Endpoints.Docker
	endpoint := engine.Endpoint{Host: found.Host}
	if certs := filepath.Join(dir, "contexts", "tls", id, "docker"); exists(certs) || found.SkipTLSVerify {
		endpoint.TLS = &engine.TLS{Dir: certs, SkipVerify: found.SkipTLSVerify}
	}
	return endpoint, nil
}

// usualSocket is the system's, unless there is only a rootless engine's.
func usualSocket(system, runtimeDir string) string {
	if rootless := filepath.Join(runtimeDir, "docker.sock"); runtimeDir != "" && !exists(system) && exists(rootless) {
		return rootless
	}
	return system
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func readJSON[T any](name string, into *T) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	// The docker command takes an empty file for an empty object.
	if err := json.NewDecoder(io.LimitReader(file, maxConfig)).Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s is not JSON of up to %d MiB (%w); mend it, or set DOCKER_HOST", name, maxConfig>>20, err)
	}
	return nil
}
