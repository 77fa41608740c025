package scaffold

import (
	"slices"
	"strings"
)

// presetOfImage names the registry of a toolchain by its image, since several programs share one.
var presetOfImage = map[string]string{"golang": "go", "rust": "crates", "python": "pypi", "node": "npm"}

// Presets are the allowed hosts from which the project gets its packages.
func (p Project) Presets() (presets []string) {
	for _, toolchain := range p.Toolchains {
		image, _, _ := strings.Cut(toolchain.Image, ":")
		presets = append(presets, presetOfImage[image])
	}
	slices.Sort(presets)
	return slices.Compact(presets)
}
