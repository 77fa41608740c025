package git

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

// Setting is one entry of git's config. As git lists it, the first and last
// parts of Key are in lower case.
type Setting struct {
	Key, Value string
	file       string
}

// Config is the user's git config for a repository, from every scope, in order.
type Config []Setting

func (r *Repo) readConfig(ctx context.Context) (Config, error) {
	out, err := r.run(ctx, "config", "--list", "--show-origin", "-z")
	if err != nil {
		return nil, err
	}
	var config Config
	for pair := range slices.Chunk(records(out), 2) {
		key, value, hasValue := strings.Cut(pair[len(pair)-1], "\n")
		if !hasValue {
			value = "true"
		}
		config = append(config, Setting{Key: key, Value: value, file: strings.TrimPrefix(pair[0], "file:")})
	}
	return config, nil
}

// Get returns the value that is in force, or "".
func (c Config) Get(key string) string {
	for _, setting := range slices.Backward(c) {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}

// Path is Get for a value that may start with "~/".
func (c Config) Path(key string) string { return expandHome(c.Get(key)) }

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return path
}

// Names lists the subsections of a section: for "remote", the remotes.
func (c Config) Names(section string) []string {
	var names []string
	for _, setting := range c {
		rest, ok := strings.CutPrefix(setting.Key, section+".")
		if dot := strings.LastIndexByte(rest, '.'); ok && dot >= 0 {
			names = append(names, rest[:dot])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Identity returns the name and address that the user commits with, or a
// default where they have none. The role is "author" or "committer".
func (c Config) Identity(role string) (name, email string) {
	variable := "GIT_" + strings.ToUpper(role)
	return cmp.Or(os.Getenv(variable+"_NAME"), c.Get(role+".name"), c.Get("user.name"), "Sandcastle"),
		cmp.Or(os.Getenv(variable+"_EMAIL"), c.Get(role+".email"), c.Get("user.email"), os.Getenv("EMAIL"), "sandcastle@localhost")
}

// TreePath returns path relative to the working tree, if it is one of the
// tree's own files, which an agent may write, and not in the git directory.
func (r *Repo) TreePath(path string) (string, bool) {
	rel, inTree := files.Within(r.Dir, path)
	_, inGit := files.Within(r.CommonDir, path)
	return rel, inTree && !inGit
}

// HooksInTree returns the folder of the working tree that the user's git takes its
// hooks from, if it takes them from one.
func (r *Repo) HooksInTree() (string, bool) {
	hooks := r.Config.Path("core.hookspath")
	path, ok := r.TreePath(relativeTo(r.Dir, hooks))
	return path, ok && path != "."
}

// ConfigInTree lists the files of the working tree that git's config includes.
// Whoever writes one of them chooses what the user's git runs.
func (r *Repo) ConfigInTree() []string {
	var paths []string
	for _, setting := range r.Config {
		conditional := strings.HasPrefix(setting.Key, "includeif.") && strings.HasSuffix(setting.Key, ".path")
		if setting.Key != "include.path" && !conditional {
			continue
		}
		path := expandHome(setting.Value)
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(setting.file), path)
		}
		if rel, ok := r.TreePath(path); ok {
			paths = append(paths, rel)
		}
	}
	return paths
}

// Quote returns text in quotes, as git reads it in a config and in a list of alternates.
func Quote(text string) string { return `"` + escaper.Replace(text) + `"` }

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
