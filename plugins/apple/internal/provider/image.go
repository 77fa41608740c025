package provider

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/plugins/internal/buildcontext"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// maxDockerfile is the size from which the builder refuses one.
const maxDockerfile = 16 << 10

var buildNames = buildcontext.Names{Dockerfiles: []string{"Dockerfile", "Containerfile"}, IgnoreFiles: []string{".dockerignore", ".containerignore"}}

// surveyNamed is survey for an image to build or remove, whose name may be given
// apart from the options.
func surveyNamed(ctx context.Context, c config, name string) (plan, error) {
	if c.Options.Image = cmp.Or(name, c.Options.Image); strings.Contains(c.Options.Image, "@") {
		return plan{}, sdk.Failf(sdk.FailureInvalid, "image %.300q is a digest; give a name such as sandcastle:my-project", c.Options.Image)
	}
	return survey(ctx, c)
}

func buildImage(ctx context.Context, c config, request sdk.BuildRequest) (string, error) {
	source, err := buildcontext.Open(request.ContextDir, request.Dockerfile, buildNames)
	if err != nil {
		return "", sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	defer source.Close()
	if len(source.Text) >= maxDockerfile {
		return "", sdk.Failf(sdk.FailureInvalid, "%s has %d bytes, and Apple's builder takes under %d; move some of it to a script that it copies", source.Path, len(source.Text), maxDockerfile)
	}
	p, err := surveyNamed(ctx, c, request.Name)
	if err != nil {
		return "", err
	}
	// The builder takes only a folder, so it gets a copy without the secrets. Under
	// /tmp or /var, which are links on macOS, it would find that copy empty.
	cache := filepath.Join(cmp.Or(p.bases.HostHome, os.TempDir()), "Library", "Caches")
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(cache, "sandcastle-build-")
	if err != nil {
		return "", err
	}
	defer files.RemoveAll(dir) //nolint:errcheck // What is left is in a cache.
	if err := stage(ctx, source, dir); err != nil {
		return "", err
	}
	err = p.program.Run(ctx, request.Progress, slices.Concat([]string{
		"build", "--progress", "plain", "--tag", p.Image, "--file", filepath.Join(dir, buildcontext.Dockerfile),
		"--build-arg", fmt.Sprint("AGENT_UID=", p.uid), "--build-arg", fmt.Sprint("AGENT_GID=", p.gid),
	}, p.dnsFlags(), []string{dir})...)
	if err != nil {
		return "", fmt.Errorf("building %s from %s: %w", p.Image, source.Path, err)
	}
	return p.Image, nil
}

// stage unpacks a build's archive into dir.
func stage(ctx context.Context, source *buildcontext.Context, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	archive, sink := io.Pipe()
	defer archive.Close()
	go func() { sink.CloseWithError(source.Archive(sink)) }()
	for entries := tar.NewReader(archive); ctx.Err() == nil; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = unpack(root, header, entries)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func unpack(root *os.Root, header *tar.Header, content io.Reader) error {
	name, mode := path.Clean(header.Name), header.FileInfo().Mode().Perm()
	// An ignored folder has no entry, though it may hold a file that is let in.
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeDir:
		return errors.Join(root.Mkdir(name, 0o700), root.Chmod(name, mode|0o700))
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}

func removeImage(ctx context.Context, c config, name string) (_ string, removed bool, err error) {
	p, err := surveyNamed(ctx, c, name)
	if err != nil {
		return "", false, err
	}
	variants, err := p.program.Image(ctx, p.Image)
	if err != nil || len(variants) == 0 {
		return p.Image, false, err
	}
	err = p.program.DeleteImage(ctx, p.Image)
	return p.Image, err == nil, err
}
