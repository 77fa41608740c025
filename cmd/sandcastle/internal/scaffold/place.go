package scaffold

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

const maxManifest = 16 << 20

// place is a folder of the checkout that may hold a project.
type place struct {
	ctx context.Context
	dir string
	// tooLarge, if there is one, gets the names that read has skipped for their size.
	tooLarge map[string]bool
}

// has reports whether any of the names is there.
func (p place) has(names ...string) bool { return p.first(names...) != "" }

func (p place) first(names ...string) string {
	for _, name := range names {
		if files.Exists(filepath.Join(p.dir, name)) {
			return name
		}
	}
	return ""
}

// read takes a file that cannot be read for an empty one.
func (p place) read(name string) []byte {
	if info, err := os.Stat(filepath.Join(p.dir, name)); err == nil && info.Size() > maxManifest && p.tooLarge != nil {
		p.tooLarge[name] = true
	}
	data, _ := files.ReadIn(p.dir, name, maxManifest)
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

func (p place) glob(patterns ...string) (names []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(os.DirFS(p.dir), pattern) // The patterns are constants.
		names = append(names, found...)
	}
	return names
}

// committed reports whether a worktree would have the file.
func (p place) committed(name string) bool {
	return git(p.ctx, p.dir, "cat-file", "-e", "HEAD:./"+name)
}

func (p place) ignores(name string) bool { return git(p.ctx, p.dir, "check-ignore", "--quiet", name) }

// hide gives the command, if one is needed, that has git ignore the folders which
// an install makes. They would be committed, or keep each worktree from being removed.
func (p place) hide(pattern string) []string {
	if p.ignores(strings.ReplaceAll(pattern, "*", "any") + "/") {
		return nil
	}
	return []string{`find . -type d -name "` + pattern + `" -prune | while read -r dir; do echo "*" > "$dir/.gitignore"; done`}
}

// git reports whether a command succeeds in the repository that dir is in.
func git(ctx context.Context, dir string, args ...string) bool {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_") && !strings.HasPrefix(entry, "GIT_CONFIG")
	})
	return cmd.Run() == nil
}
