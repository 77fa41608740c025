package python

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"unicode"
)

const (
	maxImages     = 100
	maxImageBytes = TmpMB << 20
	maxNameBytes  = 200
)

// Image is a file whose content is of the kind that its name says.
type Image struct {
	// Name has no folder, and is unique among a script's in any case.
	Name, MediaType string
	Content         []byte
}

var mediaTypes = map[string]string{
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif", ".svg": "image/svg+xml", ".webp": "image/webp",
}

// Hidden folders have the caches of libraries.
const packImages = `import os, sys, tarfile
with tarfile.open(fileobj=sys.stdout.buffer, mode="w|", dereference=True) as out:
    for folder, folders, names in os.walk("/tmp"):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            path = os.path.join(folder, name)
            if name.lower().endswith(tuple(sys.argv[1:])) and os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.R_OK):
                out.add(path, os.path.relpath(path, "/tmp"))`

func (p *Python) images(ctx context.Context, s Sandbox) (images []Image, leftOut string, err error) {
	args := []string{"-I", "-c", packImages}
	for extension := range mediaTypes {
		args = append(args, extension)
	}
	packing, stop := context.WithCancel(ctx)
	defer stop()
	from, to := io.Pipe()
	packed := make(chan struct{})
	go func() {
		defer close(packed)
		ended, err := s.run(packing, errandTimeout, command(p.scriptEnv(), args...), to)
		if err == nil && ended.Failure != "" {
			err = fmt.Errorf("packing them %s: %s", ended.Reason, ended.Complaint)
		}
		to.CloseWithError(err)
	}()
	images, problems := unpack(from)
	stop()
	from.Close()
	if <-packed; problems != nil {
		leftOut = "not all images came back: " + strings.ReplaceAll(problems.Error(), "\n", "; ")
	}
	return images, leftOut, context.Cause(ctx)
}

// unpack trusts nothing in the archive, and returns what it can have of it.
func unpack(from io.Reader) (images []Image, problems error) {
	archive, room, taken := tar.NewReader(from), int64(maxImageBytes), map[string]bool{}
	for seen := 0; ; seen++ {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return images, problems
		case err != nil:
			return images, errors.Join(problems, err)
		case seen == maxImages || header.Size > room:
			return images, errors.Join(problems, fmt.Errorf("the limit is %d files and %d MB: have the script save fewer, or smaller", maxImages, maxImageBytes>>20))
		}
		room -= header.Size
		content := make([]byte, header.Size)
		if _, err := io.ReadFull(archive, content); err != nil {
			return images, errors.Join(problems, err)
		}
		name := plainName(header.Name, taken)
		if mediaType := mediaTypes[strings.ToLower(path.Ext(name))]; is(content, mediaType) {
			images = append(images, Image{Name: name, MediaType: mediaType, Content: content})
		} else {
			problems = errors.Join(problems, fmt.Errorf("%s is not what its name says", name))
		}
	}
}

func is(content []byte, mediaType string) bool {
	if mediaType == mediaTypes[".svg"] {
		return bytes.Contains(content, []byte("<svg"))
	}
	return http.DetectContentType(content) == mediaType
}

// plainName is one that is harmless in a folder, a command line, a header and a terminal.
func plainName(name string, taken map[string]bool) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(".-", r) {
			return r
		}
		return '_'
	}, name)
	extension := path.Ext(name)
	stem := strings.TrimLeft(strings.TrimSuffix(name, extension), ".-")
	if stem = strings.ToValidUTF8(stem[:min(len(stem), maxNameBytes)], ""); stem == "" {
		stem = "image"
	}
	name = stem + extension
	for n := 2; taken[strings.ToLower(name)]; n++ {
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
	taken[strings.ToLower(name)] = true
	return name
}
