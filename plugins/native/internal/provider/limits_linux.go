package provider

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandcastle-go/sandcastle/plugins/native/internal/cgroup"
	"github.com/sandcastle-go/sandcastle/plugins/native/internal/view"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// findParents is replaced by tests, to do without cgroups.
var findParents = func() cgroup.Parents { return cgroup.Find("/") }

// bound puts a sandbox's first process into cgroups. It returns the steps that show
// them there, and the limits that they do not enforce.
func (s state) bound(pid int, limits sdk.Limits) (shown []view.Step, rest sdk.Limits, err error) {
	if limits == (sdk.Limits{}) {
		return nil, limits, nil
	}
	groups, rest := findParents().Plan(s.groupName(), limits)
	for _, group := range groups {
		if err = s.recordGroup(group.Dir); err == nil {
			err = group.Admit(pid)
		}
		var dir string
		if err == nil {
			dir, err = filepath.EvalSymlinks(group.Dir)
		}
		if err != nil {
			return nil, rest, sdk.Failf(sdk.FailureUnavailable, "the sandbox cannot be limited: %v; raise or drop the options memory, pids and cpus, or use --sandbox docker", err)
		}
		group.Sweep(groupNames) // Nothing else knows of those whose state folders were deleted.
		shown = append(shown, view.Step{Kind: view.ReadOnly, Path: group.Inside, From: dir})
	}
	return shown, rest, nil
}

var groupNames = regexp.MustCompile(`^sandcastle-[0-9a-f]{16}$`)

// groupName is the same for each connection to a detached sandbox, so they share its limits.
func (s state) groupName() string { return fmt.Sprintf("sandcastle-%.8x", sha256.Sum256([]byte(s))) }

// groups has a link to each, since a later process may find other parents.
func (s state) groups() string { return filepath.Join(string(s), "cgroups") }

func (s state) recordGroup(dir string) error {
	if err := os.MkdirAll(s.groups(), 0o700); err != nil {
		return err
	}
	if err := os.Symlink(dir, filepath.Join(s.groups(), fmt.Sprintf("%.8x", sha256.Sum256([]byte(dir))))); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// removeGroups waits for the kernel to let go of the last process.
func (s state) removeGroups(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, endLimit)
	defer cancel()
	links, _ := os.ReadDir(s.groups()) // Most sandboxes have none.
	for _, link := range links {
		dir, err := os.Readlink(filepath.Join(s.groups(), link.Name()))
		if err != nil || !groupNames.MatchString(filepath.Base(dir)) {
			continue
		}
		for err = unix.Rmdir(dir); errors.Is(err, unix.EBUSY) && ctx.Err() == nil; err = unix.Rmdir(dir) {
			time.Sleep(endPoll)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("removing the cgroup %s: %w", dir, err)
		}
	}
	return os.RemoveAll(s.groups())
}

// explainLimits says how each limit is enforced here, or would be.
func explainLimits() []string {
	parents := findParents()
	var ways []string
	for _, limit := range []struct {
		option     string
		controller cgroup.Controller
		otherwise  string
	}{{"memory", cgroup.Memory, "watching its processes"}, {"pids", cgroup.Pids, "RLIMIT_NPROC and watching"}, {"cpus", cgroup.CPU, "affinity"}} {
		way := "cgroup v2"
		switch parent, offered := parents[limit.controller]; {
		case !offered:
			way = limit.otherwise
		case parent.V1:
			way = "cgroup v1"
		}
		ways = append(ways, limit.option+" by "+way)
	}
	facts := []string{"limits, if set: " + strings.Join(ways, ", ")}
	if _, exact := parents[cgroup.Memory]; !exact {
		facts = append(facts, "no cgroup is delegated to you here; for exact limits, start sandcastle under `systemd-run --user --scope`")
	}
	return facts
}
