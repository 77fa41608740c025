package core

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/archive"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// Copied is what came of [DetachedSandbox.CopyIn] or [DetachedSandbox.CopyOut].
type Copied struct {
	// Files counts all but folders, and Bytes their content.
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// LeftOut counts what was not copied, and Reasons names the first hundred.
	LeftOut int      `json:"leftOut"`
	Reasons []string `json:"reasons,omitempty"`
}

// CopyIn copies a file or folder of the host's into the sandbox, as `cp -R` would: into
// a folder that exists or ends in a slash, and otherwise under that name. A source that
// ends in "/." stands for its content. Devices, pipes and sockets are left out.
func (s *DetachedSandbox) CopyIn(ctx context.Context, hostPath, sandboxPath string) (Copied, error) {
	copied, err := archive.In(ctx, s, hostPath, s.absolute(sandboxPath))
	if err != nil {
		err = fmt.Errorf("copying %q into the sandbox: %w", hostPath, err)
	}
	return Copied(copied), err
}

// CopyOut is CopyIn the other way. Whatever the sandbox sends, nothing is written
// outside the destination. Links that may lead out of the copy, set-uid bits and a
// .git that the destination has already are left out too.
func (s *DetachedSandbox) CopyOut(ctx context.Context, sandboxPath, hostPath string) (Copied, error) {
	if hostPath == "" {
		return Copied{}, refusal.Errorf("a copy needs a place on the host to go to")
	}
	copied, err := archive.Out(ctx, s, s.absolute(sandboxPath), hostPath)
	if err != nil {
		err = fmt.Errorf("copying %q out of the sandbox: %w", sandboxPath, err)
	}
	return Copied(copied), err
}

// absolute cleans nothing, since a last "." or "/" has a meaning.
func (s *DetachedSandbox) absolute(name string) string {
	switch {
	case strings.HasPrefix(name, "/"):
		return name
	case name == "~" || strings.HasPrefix(name, "~/"):
		return s.Home() + name[1:]
	}
	return s.Workspace() + "/" + cmp.Or(name, ".")
}
