package engine

import (
	"context"
	"strings"

	"github.com/docker/docker/api/types/image"
)

const inspectTries = 3

// inspectImage asks again where Podman stumbles: it looks through all its images to
// describe one, and fails if any is removed meanwhile.
func (e *engine) inspectImage(ctx context.Context, name string) (image.InspectResponse, error) {
	for try := 1; ; try++ {
		found, err := e.ImageInspect(ctx, name)
		if err == nil || try == inspectTries || !strings.Contains(err.Error(), "failed to convert ImageData") {
			return found, err
		}
	}
}
