package view

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is the kernel's own limit on one path.
const maxLinks = 40

// route is how a path leads to a file.
type route struct {
	links []Step
	end   string
	mode  fs.FileMode
}

// entry is what lstat and readlink said of a path.
type entry struct {
	found  bool
	mode   fs.FileMode
	target string
}

// trace resolves an absolute path. It fails if that is missing, or if any part
// of the way is tainted: what an agent plants must never widen the view.
func (b *builder) trace(path string) (r route, ok bool) {
	r.end, r.mode = "/", fs.ModeDir
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(r.end, name)
		if withinAny(next, b.tainted...) {
			return r, false
		}
		at := b.lookUp(next)
		if !at.found || len(r.links) > maxLinks {
			return r, false
		}
		if at.mode.Type() != fs.ModeSymlink {
			r.end, r.mode = next, at.mode
			continue
		}
		link := Step{Kind: Link, Path: next, From: at.target}
		if next == filepath.Dir(Home) {
			// The sandbox has a /home of its own, so the link moves one level down.
			user, _, _ := strings.Cut(rest, "/")
			link = Step{Kind: Link, Path: filepath.Join(next, user), From: filepath.Join("/", at.target, user)}
		}
		r.links = append(r.links, link)
		if filepath.IsAbs(at.target) {
			r.end = "/"
		}
		rest = at.target + "/" + rest
	}
	return r, true
}

func (b *builder) lookUp(path string) entry {
	at, known := b.entries[path]
	if known {
		return at
	}
	if info, err := os.Lstat(path); err == nil {
		at = entry{found: true, mode: info.Mode()}
		if at.mode.Type() == fs.ModeSymlink {
			at.target, err = os.Readlink(path)
			at.found = err == nil
		}
	}
	b.entries[path] = at
	return at
}

func (b *builder) showLinks(r route) {
	for _, link := range r.links {
		b.want(link)
	}
}
