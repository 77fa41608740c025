package core

import (
	"context"
	"io"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// ImageOptions name the image that a sandbox provider makes its sandboxes from.
type ImageOptions struct {
	// Dir is any folder in the repository; by default the current one.
	Dir     string
	Sandbox sdk.SandboxSpec
	// ImageName is by default the image that a run with this Sandbox would use.
	ImageName string
	// Dockerfile is by default the provider's usual file in .sandcastle, and the
	// build reads that folder. If it is given, the build reads Dir.
	Dockerfile string
	// Log gets the progress of a build.
	Log io.Writer
}

// BuildImage builds an image, and returns its name.
func BuildImage(ctx context.Context, options ImageOptions) (string, error) {
	r, err := options.open(ctx)
	defer r.close()
	if err != nil {
		return "", err
	}
	build := &pb.BuildImageRequest{Name: options.ImageName, ContextDir: []byte(r.project.Path())}
	if options.Dockerfile != "" {
		build.ContextDir, build.Dockerfile = []byte(r.path(".")), []byte(r.path(options.Dockerfile))
	}
	return r.sandbox.BuildImage(ctx, r.sandbox.options.JSON, build, func(progress string) {
		if options.Log != nil {
			_, _ = options.Log.Write(printable.Append(nil, progress)) // The build goes on without its audience.
		}
	})
}

// ImageRemoval is what came of [RemoveImage].
type ImageRemoval struct {
	Image string
	// Removed is false if there was no such image.
	Removed bool
}

// RemoveImage removes an image, if there is one.
func RemoveImage(ctx context.Context, options ImageOptions) (ImageRemoval, error) {
	r, err := options.open(ctx)
	defer r.close()
	if err != nil {
		return ImageRemoval{}, err
	}
	response, err := r.sandbox.RemoveImage(ctx, r.sandbox.options.JSON, options.ImageName)
	return ImageRemoval{Image: response.GetImage(), Removed: response.GetRemoved()}, err
}

func (o ImageOptions) open(ctx context.Context) (*request, error) {
	r := newRequest(toKeepSandbox, RunOptions{Dir: o.Dir})
	err := r.locate(ctx)
	if err != nil {
		return r, err
	}
	name := sandboxCandidates(r.project, o.Sandbox.Name)[0]
	if r.sandbox, err = openProvider(ctx, r.project, pluginhost.Sandbox, name, o.Sandbox.Options, nil); err != nil {
		return r, err
	}
	if !r.sandbox.Description.GetSandbox().GetImages() {
		return r, refusal.Errorf("the sandbox %s uses no images: name one that does", name)
	}
	return r, nil
}
