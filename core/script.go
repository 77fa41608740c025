package core

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/textfile"
)

const maxScriptBytes = 1 << 20

// Script is one file of a pipeline. Trust is given to its Text, so whoever runs that
// Text runs what was agreed to, whatever has since become of the file.
type Script struct {
	// Path is absolute, with the links among its folders resolved.
	Path, Text string
}

// ReadScript reads a script as the config is read, whatever its encoding and line ends.
func ReadScript(path string) (Script, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Script{}, err
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	if err := files.CheckRegular(path); err != nil {
		return Script{}, err
	}
	text, err := textfile.Read(path, maxScriptBytes)
	return Script{Path: path, Text: text}, err
}

// scriptPowers describes the scripts that the user has not agreed to. One that is in
// no repository is the user's own, like a flag.
func (c *Config) scriptPowers(ctx context.Context, scripts []Script) ([]string, error) {
	if len(scripts) == 0 {
		if scripts = c.scripts(); len(scripts) == 0 {
			return nil, nil
		}
	}
	p, err := project.Find(ctx, c.dir)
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

// scripts are those in .sandcastle. One that cannot be read cannot be run either.
func (c *Config) scripts() []Script {
	var scripts []Script
	_ = filepath.WalkDir(c.Folder(), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir() && project.IsPrivate(path):
			return fs.SkipDir
		case filepath.Ext(path) == ".star":
			if script, err := ReadScript(path); err == nil {
				scripts = append(scripts, script)
			}
		}
		return nil
	})
	return scripts
}
