package buildcontext

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"
)

var notInTag = regexp.MustCompile(`[^a-z0-9_.-]`)

// DefaultImage names the image of a repository, after its folder.
func DefaultImage(repository string) string {
	const maxTag = 128
	tag := notInTag.ReplaceAllString(strings.ToLower(filepath.Base(repository)), "-")
	tag = cmp.Or(strings.TrimLeft(tag, ".-"), "local")
	return "sandcastle:" + tag[:min(len(tag), maxTag)]
}
