package hosthook

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

const maxScript = 256 << 20

// script matches a relative path where a command or an interpreter's file would be.
var script = regexp.MustCompile(`(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*(?:(?:exec|\.|source|(?:ba|da|z)?sh|node|python3?|ruby|perl)\s+(?:-\S+\s+)*)?["']?([\w.][^\s;&|()"'<>]*)`)

// Scripts returns a fingerprint of the files under dir that a command runs by name,
// such as "setup.sh 3fa9c2d1e0b4". It cannot know what those run in turn, or what
// a tool like make or npm reads.
func Scripts(dir, command string) string {
	var found []string
	for _, match := range script.FindAllStringSubmatch(command, -1) {
		name := filepath.Clean(match[1])
		if content, err := files.ReadIn(dir, name, maxScript); err == nil {
			found = append(found, fmt.Sprintf("%s %.12x", name, sha256.Sum256(content)))
		} else if files.Exists(filepath.Join(dir, name)) && files.CheckRegular(filepath.Join(dir, name)) == nil {
			found = append(found, name+", a link")
		}
	}
	return strings.Join(found, "; ")
}
