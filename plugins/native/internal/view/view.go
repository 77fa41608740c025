package view

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// HostEnv names the host variables that decide the view.
var HostEnv = []string{"PATH", "HOME", "RUSTUP_HOME", "XDG_DATA_HOME"}

// Host is what a plan is made from.
type Host struct {
	// Env has the variables in HostEnv.
	Env map[string]string
	// Root is set if the agent's uid stands for the host's root.
	Root bool

	Repository, Workspace, StateDir string
	// PrivateHome and PrivateTmp become the sandbox's home and /tmp.
	PrivateHome, PrivateTmp string
	// TmpBytes, unless it is zero, makes /tmp a folder in memory of that size instead.
	TmpBytes int64
	// Hardened does the same for the home.
	Hardened bool
	Guest    string
	// Cgroups show the sandbox its own.
	Cgroups []Step

	// Required are the CreateRequest's mounts, and Options the user's.
	Required []sdk.Mount
	Options  []mounts.Option
}

// Bases returns what the paths in the user's mounts start from.
func Bases(repository string, env map[string]string) mounts.Bases {
	return mounts.Bases{Repository: repository, HostHome: env["HOME"], Workspace: Workspace, Home: Home}
}

// builder gathers the read-only host paths that appear under their own names.
type builder struct {
	host Host
	// homes may be seen in part. Of the sealed folders nothing is seen.
	homes, sealed []string
	// tainted folders are those that an agent may have written.
	tainted []string

	wanted  map[string]Step
	scanned map[string]bool
	entries map[string]entry
	env     map[string]string
}

// Build plans a sandbox.
func Build(host Host) (Plan, error) {
	shared, err := mounts.Resolve(host.Options, Bases(host.Repository, host.Env), host.Required)
	if err != nil {
		return Plan{}, sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	b := newBuilder(host, shared)
	plan := Plan{Steps: slices.Concat(ownSteps(host), b.hostSteps(), host.Cgroups, b.sharedSteps(shared))}
	for _, name := range slices.Sorted(maps.Keys(b.env)) {
		plan.Env = append(plan.Env, name+"="+b.env[name])
	}
	return plan, nil
}

func newBuilder(host Host, shared []sdk.Mount) *builder {
	b := &builder{
		host: host, homes: homes(host), sealed: sealed(host),
		wanted: map[string]Step{}, scanned: map[string]bool{}, entries: map[string]entry{},
		env: map[string]string{"HOME": Home, "USER": "agent", "LOGNAME": "agent", "SHELL": shell()},
	}
	b.tainted = slices.Clone(b.sealed)
	b.addSystem()
	for _, m := range shared {
		if !m.ReadOnly {
			b.tainted = append(b.tainted, realPath(m.Host))
		}
	}
	b.addPath()
	return b
}

// want shows a real host path or a link, unless its place is not the host's to take.
func (b *builder) want(step Step) {
	if containsAny(step.Path, Workspace, "/tmp", "/var/tmp") || withinAny(step.Path, Workspace, private, "/proc", "/dev") ||
		withinAny(step.Path, b.sealed...) || step.Kind == ReadOnly && slices.Contains(b.homes, step.Path) {
		return
	}
	b.wanted[step.Path] = step
}

func (b *builder) show(path string) { b.want(Step{Kind: ReadOnly, Path: path, From: path}) }

// hostSteps puts parents first, covers what must not be seen through them, and
// drops what they already show.
func (b *builder) hostSteps() (steps []Step) {
	for _, path := range slices.Concat(b.homes, b.sealed) {
		b.wanted[path] = Step{Kind: Cover, Path: path}
	}
	shows := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(b.wanted)) {
		step := b.wanted[path]
		if _, seen := nearestAbove(shows, path); seen == (step.Kind == Cover) {
			steps = append(steps, step)
			shows[path] = step.Kind == ReadOnly
		}
	}
	return steps
}

// nearestAbove finds the closest of the keys that path lies under.
func nearestAbove(keys map[string]bool, path string) (key string, value bool) {
	for path != "/" {
		path = filepath.Dir(path)
		if value, found := keys[path]; found {
			return path, value
		}
	}
	return "", false
}

func withinAny(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return mounts.Within(path, dir) })
}

func containsAny(dir string, paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return mounts.Within(path, dir) })
}

// relocate returns where path is once the folder from appears at to.
func relocate(path, from, to string) (string, bool) {
	if from == "" || !mounts.Within(path, from) {
		return "", false
	}
	return filepath.Join(to, strings.TrimPrefix(path, from)), true
}

// realPath leaves a missing path as it is, to fail with its name when mounted.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
