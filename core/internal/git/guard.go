package git

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// inheritedGitEnv are the only GIT_ variables that the host's git keeps. The
// rest would aim it at another repository when Sandcastle is run from a hook.
var inheritedGitEnv = []string{
	"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_",
	"GIT_CEILING_DIRECTORIES", "GIT_DISCOVERY_ACROSS_FILESYSTEM", "GIT_EXEC_PATH", "GIT_SSH", "GIT_SSL_", "GIT_LFS_",
}

func baseEnv(path []string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_") &&
			!slices.ContainsFunc(inheritedGitEnv, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	return append(env,
		"PATH="+strings.Join(path, string(os.PathListSeparator)),
		"LC_ALL=C", "LANGUAGE=C",
		"GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_PROGRESS_DELAY=1",
	)
}

// guards override the user's config in every call.
var guards = []Setting{
	{Key: "core.hooksPath", Value: os.DevNull},
	{Key: "core.fsmonitor", Value: "false"},
	{Key: "submodule.recurse", Value: "false"},
	{Key: "diff.ignoreSubmodules", Value: "dirty"},
	{Key: "gc.auto", Value: "0"},
	{Key: "maintenance.auto", Value: "false"},
	// Not for safety: many runs at once, and files that can be copied whole.
	{Key: "checkout.workers", Value: "0"},
	{Key: "core.filesRefLockTimeout", Value: "5000"},
	{Key: "core.packedRefsTimeout", Value: "5000"},
	{Key: "core.splitIndex", Value: "false"},
	{Key: "core.untrackedCache", Value: "keep"},
	{Key: "worktree.useRelativePaths", Value: "false"},
}

// allowedFilter matches the commands that Git LFS and git-crypt install.
var allowedFilter = regexp.MustCompile(`^("?(/[\w./+@-]*/)?git-(lfs|crypt)"? (clean|smudge|filter-process)( --skip)?( --)?( %f)?)?$`)

// neededDriver is what a merge driver that is switched off prints instead.
const neededDriver = "sandcastle-needs-a-merge-driver"

// guard reads the user's config, and overrides all in it that would run a
// program on an agent's files.
func (r *Repo) guard(ctx context.Context) (err error) {
	if r.Config, err = r.readConfig(ctx); err != nil {
		return err
	}
	settings := slices.Clone(guards)
	for _, name := range r.ForeignFilters() {
		for _, key := range []string{"clean", "smudge", "process", "required"} {
			settings = append(settings, Setting{Key: "filter." + name + "." + key})
		}
	}
	for _, name := range r.Config.Names("merge") {
		key := "merge." + name + ".driver"
		if driver := r.Config.Get(key); driver != "" && driver != "true" {
			settings = append(settings, Setting{Key: key, Value: "echo " + neededDriver + " >&2; false"})
		}
	}
	r.env = append(r.env, configEnv(r.env, settings)...)
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		name, email := r.Config.Identity(strings.ToLower(role))
		r.env = append(r.env, "GIT_"+role+"_NAME="+name, "GIT_"+role+"_EMAIL="+email)
	}
	return nil
}

// ForeignFilters names the user's filters that the host's git does not run.
func (r *Repo) ForeignFilters() []string {
	return slices.DeleteFunc(r.Config.Names("filter"), func(name string) bool {
		return !slices.ContainsFunc([]string{"clean", "smudge", "process"}, func(key string) bool {
			command := r.Config.Get("filter." + name + "." + key)
			_, inTree := r.TreePath(strings.TrimPrefix(command, `"`))
			return inTree || !allowedFilter.MatchString(command)
		})
	})
}

// configEnv returns the variables that add settings after those in env. Unlike
// -c, they take any key.
func configEnv(env []string, settings []Setting) []string {
	count := 0
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "GIT_CONFIG_COUNT="); ok {
			count, _ = strconv.Atoi(value)
		}
	}
	var added []string
	for _, setting := range settings {
		added = append(added, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting.Key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting.Value))
		count++
	}
	return append(added, fmt.Sprintf("GIT_CONFIG_COUNT=%d", count))
}
