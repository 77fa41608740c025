package engine

import (
	"context"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types/system"
)

// traits are what an engine's containers depend on.
type traits struct {
	os       string
	rootless bool
	// selinux means that mounts need labels, and remapped that the engine gives
	// containers ids that are nobody's on the host.
	selinux, remapped bool
	// usualRuntime is Docker's default.
	usualRuntime string
	learnt       time.Time
}

// traitsLast is long enough to get from a run's Check to its Create, and too short
// for an engine to be set up anew.
const traitsLast = time.Second

// recentTraits are by the engine's address. Docker starts three programs for each answer.
var recentTraits = struct {
	sync.Mutex
	at map[string]traits
}{at: map[string]traits{}}

func (e *engine) traits(ctx context.Context) (traits, error) {
	recentTraits.Lock()
	found := recentTraits.at[e.endpoint.Host]
	recentTraits.Unlock()
	if time.Since(found.learnt) < traitsLast {
		return found, nil
	}
	found, err := e.askTraits(ctx)
	if err != nil {
		return traits{}, err
	}
	found.learnt = time.Now()
	recentTraits.Lock()
	defer recentTraits.Unlock()
	recentTraits.at[e.endpoint.Host] = found
	return found, nil
}

func (e *engine) askTraits(ctx context.Context) (traits, error) {
	if e.podman {
		return e.podmanTraits(ctx)
	}
	info, err := e.Info(ctx)
	return traits{
		os: info.OSType, usualRuntime: info.DefaultRuntime,
		rootless: hasSecurity(info, "rootless"), selinux: hasSecurity(info, "selinux"), remapped: hasSecurity(info, "userns"),
	}, err
}

// podmanTraits asks only a Podman that may be another user's, since the answer
// takes half a second. Podman ignores labels where there is no SELinux.
func (e *engine) podmanTraits(ctx context.Context) (traits, error) {
	if e.endpoint.Local != nil && runtime.GOOS == "linux" {
		return traits{os: "linux", rootless: os.Getuid() != 0, selinux: true}, nil
	}
	type answer struct {
		Host struct {
			OS       string
			Security struct{ Rootless bool }
		}
	}
	info, err := askPodman[answer](ctx, e, http.MethodGet, "/info", nil)
	return traits{os: info.Host.OS, rootless: info.Host.Security.Rootless, selinux: true}, err
}

func hasSecurity(info system.Info, name string) bool {
	for _, option := range info.SecurityOptions {
		if first, _, _ := strings.Cut(option, ","); first == "name="+name {
			return true
		}
	}
	return false
}
