// Package version names the build that a binary came from.
package version

import (
	"runtime/debug"
	"strings"
)

// Module is the path of Sandcastle's Go module.
const Module = "github.com/sandcastle-go/sandcastle"

// stamped is set by the linker in builds made by the Makefile.
var stamped string

// Sandcastle returns the version of Sandcastle that is linked into this
// program, or "dev" if the build did not record one.
func Sandcastle() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == Module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "dev"
}

// Main returns the version of the program itself, which for a third party's
// plugin is not Sandcastle's.
func Main() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path != Module {
		return info.Main.Version
	}
	return Sandcastle()
}

// Installable returns this version as `go install` can find it.
func Installable() string {
	v := strings.TrimSuffix(strings.TrimSuffix(Sandcastle(), "-dirty"), "+dirty")
	if v == "dev" {
		return "latest"
	}
	if _, commit, described := strings.Cut(v, "-g"); described {
		return commit
	}
	return v
}
