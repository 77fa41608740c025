package core

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// PipelineScript is a file that composes runs, for [Config.Powers]. Trust is given to its
// Text, so whoever runs that Text runs what was agreed to, whatever has since become of
// the file.
type PipelineScript struct {
	// Path is absolute, with the links among its folders resolved.
	Path, Text string
}

// scriptPowers describes the scripts that the user has not agreed to. One that is in
// no repository is the user's own, like a flag.
func (c *Config) scriptPowers(ctx context.Context, scripts []PipelineScript) ([]string, error) {
	if len(scripts) == 0 {
		return nil, nil
	}
	p, err := findProject(ctx, c.dir)
	if err != nil {
		return nil, err
	}
	var powers []string
	for _, script := range scripts {
		name, within := files.Within(p.Repo.Dir, script.Path)
		if !within {
			name = script.Path
		}
		if resolved, _ := filepath.EvalSymlinks(name); within || resolved != name || project.Nearest(filepath.Dir(name)) != "" {
			powers = append(powers, fmt.Sprintf("run the pipeline script %q, which can do all that you can (%.12x)", name, sha256.Sum256([]byte(script.Text))))
		}
	}
	return withoutTrusted(ctx, p, powers)
}
