package privategit

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// maxSettingsFile bounds a hook, or a file of patterns, that is passed on.
const maxSettingsFile = 64 << 20

var commitHooks = []string{"pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit", "post-rewrite"}

// settings returns, by name, the files that make the sandbox's git behave as the
// host's does.
func (d *Dir) settings(seed Seed) map[string]string {
	user := seed.Checkout
	config := d.Repo.Config
	global := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config")), "git")
	common := func(name string) string { return read(user, filepath.Join(d.Repo.CommonDir, name)) }

	excludes := []string{read(user, cmp.Or(config.Path("core.excludesfile"), filepath.Join(global, "ignore"))), common("info/exclude")}
	for _, path := range seed.Unseen {
		excludes = append(excludes, "/"+patternEscaper.Replace(path))
	}
	contents := map[string]string{
		"info/exclude":         strings.Join(excludes, "\n") + "\n",
		"info/attributes":      common("info/attributes"),
		"global-attributes":    read(user, cmp.Or(config.Path("core.attributesfile"), filepath.Join(global, "attributes"))),
		"info/sparse-checkout": read(user, filepath.Join(d.Repo.GitDir, "info/sparse-checkout")),
		"shallow":              common("shallow"),
	}
	for name, content := range contents {
		if content == "" {
			delete(contents, name)
		}
	}

	settings := d.config(seed.InPlace)
	if contents["global-attributes"] != "" {
		settings = append(settings, git.Setting{Key: "core.attributesFile", Value: d.inside("git/global-attributes")})
	}
	hooks := absolute(user, cmp.Or(config.Path("core.hookspath"), filepath.Join(d.Repo.CommonDir, "hooks")))
	if inTree, ok := user.TreePath(hooks); ok {
		settings = append(settings, git.Setting{Key: "core.hooksPath", Value: inTree})
	} else {
		addHooks(contents, user, hooks)
	}
	contents["config"] = formatConfig(settings)
	return contents
}

var patternEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")

func addHooks(contents map[string]string, user *git.Repo, dir string) {
	entries, _ := os.ReadDir(dir) // A repository need not have hooks.
	for _, entry := range entries {
		// Hook managers keep the hook that they displaced under a longer name.
		hook, suffix, _ := strings.Cut(entry.Name(), ".")
		path := filepath.Join(dir, entry.Name())
		if !slices.Contains(commitHooks, hook) || suffix == "sample" || !files.IsProgram(path) {
			continue
		}
		if script := read(user, path); script != "" {
			contents["hooks/"+entry.Name()] = script
		}
	}
}

// read returns a file that the user's git would read, or "" if it cannot be had.
// Where the path leads into the working tree it may not lead out again, since
// an agent could have made that link.
func read(user *git.Repo, path string) string {
	path = absolute(user, path)
	for range 8 {
		if inTree, ok := user.TreePath(path); ok {
			if resolved, err := filepath.EvalSymlinks(path); err != nil || !isOrdinary(user, resolved) {
				return ""
			}
			data, _ := files.ReadIn(user.Dir, inTree, maxSettingsFile)
			return string(data)
		}
		target, err := os.Readlink(path)
		if err != nil {
			data, _ := files.ReadIn(filepath.Dir(path), filepath.Base(path), maxSettingsFile)
			return string(data)
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return ""
}

// isOrdinary reports whether a file is one that an agent in the tree can see anyway.
func isOrdinary(user *git.Repo, path string) bool {
	inTree, ok := user.TreePath(path)
	parts := strings.Split(inTree, "/")
	return ok && !slices.Contains(parts, ".git") && !slices.Contains(parts, ".sandcastle")
}

func absolute(user *git.Repo, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(user.Dir, path)
}
