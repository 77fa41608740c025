package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// localDomain is where Podman files the images that it builds.
const localDomain = "localhost/"

// parseNamed reads the options that bear on an image to build or remove, whose
// name may be given apart from them.
func parseNamed(c config, name string) (settings, error) {
	c.Options.Image = cmp.Or(name, c.Options.Image)
	s, err := parse(c, nil)
	if err != nil {
		return s, err
	}
	parsed, _ := reference.ParseAnyReference(s.Image) // parse has judged it.
	if _, fixed := parsed.(reference.Digested); fixed {
		return s, sdk.Failf(sdk.FailureInvalid, "image %s is a digest; give a name such as sandcastle:my-project", s.Image)
	}
	return s, nil
}

// shortName is the same for every spelling of an image's name.
func shortName(name string) string {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return name
	}
	return strings.TrimPrefix(reference.FamiliarString(reference.TagNameOnly(named)), localDomain)
}

// tag names a new image as the engine's own command would. Through Docker's API,
// Podman would file a short name under Docker's registry, beside its namesake.
func (e *engine) tag(name string) string {
	first, _, nested := strings.Cut(name, "/")
	if !e.podman || nested && (strings.ContainsAny(first, ".:") || first+"/" == localDomain) {
		return name
	}
	return localDomain + name
}

func (k Kind) removeImage(ctx context.Context, c config, name string) (_ string, removed bool, err error) {
	s, err := parseNamed(c, name)
	if err != nil {
		return "", false, err
	}
	e, err := k.connect(ctx, c)
	if err != nil {
		return "", false, err
	}
	defer e.Close()
	// These keep the image's layers on disk, those of its earlier builds too.
	adapted, err := e.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("label", baseNameLabel+"="+shortName(s.Image)))})
	if err != nil {
		return "", false, fmt.Errorf("looking for the images made from %s: %w", s.Image, err)
	}
	var names []string
	for _, found := range adapted {
		names = append(names, found.ID)
	}
	for _, name := range append(names, s.Image) {
		_, err := e.ImageRemove(ctx, name, image.RemoveOptions{PruneChildren: true})
		if removed = err == nil; errdefs.IsConflict(err) {
			return "", false, fmt.Errorf("the image %s is in use (%w); let its runs end or remove its containers, and try again", s.Image, err)
		}
		if err != nil && !errdefs.IsNotFound(err) {
			return "", false, fmt.Errorf("removing the image %s: %w", s.Image, err)
		}
	}
	return s.Image, removed, nil
}
