package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/gofrs/flock"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// These hold the id and the name of the image that an adapted one was made from.
const (
	baseLabel     = "sandcastle.base"
	baseNameLabel = "sandcastle.base-name"
)

// imageFor returns the id of an image whose home belongs to the agent.
//
// Without capabilities even root cannot enter another user's home, so an image
// that was not built for the agent gets one more layer, which hands the home
// over. Doing so once, where nothing of the host's is mounted, keeps starts fast
// and the user's own files out of chown's reach.
func (e *engine) imageFor(ctx context.Context, p plan, request sdk.CreateRequest) (string, error) {
	if built, ok := p.imageUser(); ok && built.uid == p.agent.uid && built.uid != 0 {
		return p.image.ID, nil
	}
	name := adaptedName(p.Image, p.agent)
	id, current, err := e.findAdapted(ctx, name, p.image.ID)
	if current || err != nil {
		return id, err
	}

	unlock, err := lockAdapting(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	stale, current, err := e.findAdapted(ctx, name, p.image.ID)
	if current || err != nil {
		return stale, err
	}
	request.Notify(fmt.Sprintf("handing %s in %s to user %d; this happens once for each build of the image", home, p.Image, p.agent.uid))
	if id, err = e.adapt(ctx, p, request.ID, name); err != nil {
		return "", fmt.Errorf("handing %s in the image %s to user %d, which needs sh, mkdir and chown there: %w", home, p.Image, p.agent.uid, err)
	}
	if stale != "" {
		// The engine refuses while a sandbox uses it; `image prune` finds it later.
		_, _ = e.ImageRemove(ctx, stale, image.RemoveOptions{})
	}
	return id, nil
}

// adaptedName is the same for every build of an image, so that a new layer
// replaces the last one.
func adaptedName(base string, agent user) string {
	sum := sha256.Sum256([]byte(base + " " + agent.String()))
	return fmt.Sprintf("sandcastle-home:%x", sum[:8])
}

func (e *engine) findAdapted(ctx context.Context, name, baseID string) (id string, current bool, err error) {
	found, err := e.inspectImage(ctx, name)
	if errdefs.IsNotFound(err) {
		return "", false, nil
	}
	return found.ID, found.Config != nil && found.Config.Labels[baseLabel] == baseID, err
}

// lockAdapting keeps runs that start together from each making the layer. It
// locks this program's own file, which they share and which needs no clean-up.
func lockAdapting(ctx context.Context) (unlock func(), err error) {
	if self, err := os.Executable(); err == nil {
		lock := flock.New(self, flock.SetFlag(os.O_RDONLY))
		if locked, _ := lock.TryLockContext(ctx, 20*time.Millisecond); locked {
			return func() { _ = lock.Unlock() }, nil
		}
	}
	// Where there can be no lock, the work is only done twice.
	return func() {}, context.Cause(ctx)
}

func (e *engine) adapt(ctx context.Context, p plan, sandboxID, name string) (string, error) {
	spec := p.baseSpec(sandboxID, "home", p.image.ID)
	spec.config.User = "0:0"
	spec.config.Entrypoint = []string{"/bin/sh", "-c", `mkdir -p "$1" && chown -hR "$2" "$1"`, "sh", home, p.agent.String()}
	spec.config.Labels[baseLabel] = p.image.ID
	spec.config.Labels[baseNameLabel] = shortName(p.Image)
	spec.host.NetworkMode = "none"
	spec.host.AutoRemove = false

	// If this fails, Destroy finds the container by its label.
	output, err := e.start(ctx, spec, func(string) {})
	if err != nil {
		return "", err
	}
	defer output.Close()
	defer context.AfterFunc(ctx, func() { _ = output.Close() })()
	_, _ = io.Copy(io.Discard, output) // Its exit code tells how it ended.
	code, err := e.wait(ctx, spec.name, container.WaitConditionNotRunning)
	if err != nil {
		return "", err
	}
	if code != 0 {
		return "", output.explain(fmt.Errorf("exit code %d", code))
	}
	made, err := e.ContainerCommit(ctx, spec.name, container.CommitOptions{Reference: e.tag(name), Config: &container.Config{}})
	if err != nil {
		return "", err
	}
	return made.ID, e.remove(ctx, spec.name)
}
