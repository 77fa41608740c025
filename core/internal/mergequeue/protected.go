package mergequeue

import (
	"fmt"
	"slices"
	"strings"
)

// alwaysProtected can give a repository power over the host.
const alwaysProtected = ".sandcastle"

// CheckPattern reports whether a pattern of protected paths can be used.
func CheckPattern(pattern string) error {
	trimmed := strings.Trim(pattern, "/")
	if trimmed == "" || strings.HasPrefix(pattern, "!") || strings.ContainsRune(pattern, 0) || slices.Contains(strings.Split(trimmed, "/"), "..") {
		return fmt.Errorf("%q cannot be a protected path: give a pattern as in .gitignore, without \"!\" or \"..\"", pattern)
	}
	return nil
}

// pathspecs matches the patterns as .gitignore would, and the exact paths. Case
// is ignored, as it is by some file systems.
func pathspecs(patterns, paths []string) []string {
	var specs []string
	for _, pattern := range append([]string{alwaysProtected}, patterns...) {
		pattern = strings.TrimSuffix(pattern, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		spec := ":(glob,icase)" + strings.TrimPrefix(pattern, "/")
		specs = append(specs, spec, spec+"/**")
	}
	for _, path := range paths {
		specs = append(specs, ":(literal,icase)"+path)
	}
	return specs
}
