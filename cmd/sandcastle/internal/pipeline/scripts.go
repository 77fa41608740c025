package pipeline

import (
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/textfile"
)

const maxScriptBytes = 1 << 20

// readScript reads a script as the config is read, whatever its encoding and line ends.
func readScript(path string) (core.PipelineScript, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return core.PipelineScript{}, err
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	if err := files.CheckRegular(path); err != nil {
		return core.PipelineScript{}, err
	}
	text, err := textfile.Read(path, maxScriptBytes)
	return core.PipelineScript{Path: path, Text: text}, err
}

// AllScripts are those in .sandcastle. One that cannot be read cannot be run either.
func AllScripts(config *core.Config) []core.PipelineScript {
	var scripts []core.PipelineScript
	ofRuns := []string{filepath.Join(config.Folder(), "worktrees"), filepath.Join(config.Folder(), "logs")}
	_ = filepath.WalkDir(config.Folder(), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir() && slices.Contains(ofRuns, path):
			return fs.SkipDir
		case filepath.Ext(path) == ".star":
			if script, err := readScript(path); err == nil {
				scripts = append(scripts, script)
			}
		}
		return nil
	})
	return scripts
}
