package python

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/internal/files"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const (
	installTimeout = 10 * time.Minute
	// unusedFor is how long packages stay in the cache.
	unusedFor = 30 * 24 * time.Hour
)

// ErrNoPip is for a Python that cannot install anything.
var ErrNoPip = errors.New("its python3 has no pip")

// Packages are requirements that have been installed. The zero value is none.
type Packages struct {
	// Requirements are as pip got them. Cached is set if that was at an earlier time.
	Requirements []string
	Cached       bool
	dir          string
}

// Install takes wheels alone, so that no package's code runs where the cache can be written.
func (p *Python) Install(ctx context.Context, requirements []string) (packages Packages, ended Ending, err error) {
	if requirements, err = checked(requirements, p.Standard); err != nil {
		return Packages{}, Ending{Failure: BadRequirement, Reason: err.Error()}, nil
	} else if len(requirements) == 0 {
		return Packages{}, Ending{}, nil
	}
	settings := environment.Merge(p.host.Env)
	maps.DeleteFunc(settings, func(name, _ string) bool { return !IsForPip(name) })
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", p.Version, p.Platform, settings.List(), requirements))
	packages = Packages{Requirements: requirements, dir: filepath.Join(p.host.Cache, fmt.Sprintf("%x", key[:16]))}
	if packages.Cached = os.Chtimes(packages.dir, time.Time{}, time.Now()) == nil; packages.Cached {
		return packages, Ending{}, nil
	}
	p.pruneCache()
	err = p.host.inWorkspace(func(dir string) error {
		if ended, err = p.pip(ctx, dir, requirements); err != nil || ended.Failure != "" {
			return err
		}
		return keep(filepath.Join(dir, packagesMount), packages.dir)
	})
	return packages, ended, err
}

func (p *Python) pip(ctx context.Context, dir string, requirements []string) (ended Ending, err error) {
	if err := os.Mkdir(filepath.Join(dir, "tmp"), 0o755); err != nil {
		return Ending{}, err
	}
	spec := Spec{Workspace: dir, Installs: true, Limits: &pb.Limits{MemoryBytes: 2 << 30, TmpBytes: TmpMB << 20, Processes: 256, Hardened: true}}
	err = p.host.Within(ctx, spec, func(s Sandbox) error {
		env := environment.Merge(environment.Vars{"PIP_RETRIES": "2", "PIP_ROOT_USER_ACTION": "ignore"}, p.host.Env, environment.Vars{"TMPDIR": s.Workspace + "/tmp"})
		args := strings.Fields("-m pip install --quiet --no-input --no-cache-dir --disable-pip-version-check --only-binary :all: --target " + packagesMount + " --")
		start := command(env, append(args, requirements...)...)
		ended, err = s.run(ctx, installTimeout, start, io.Discard)
		return err
	})
	if strings.HasSuffix(strings.TrimSpace(ended.Complaint), "No module named pip") {
		return Ending{}, ErrNoPip
	}
	if ended.Failure != "" {
		ended.Failure, ended.Reason = NotInstalled, "the requirements could not be installed: pip "+ended.Reason
	}
	return ended, err
}

// keep moves packages into the cache whole, unless another process has got there first.
func keep(installed, cached string) error {
	if info, err := os.Lstat(installed); err != nil || !info.IsDir() {
		return errors.New("pip has succeeded, and left no packages: look at the PIP_ variables that it was given")
	}
	if err := os.MkdirAll(filepath.Dir(cached), 0o700); err != nil {
		return err
	}
	if err := os.Rename(installed, cached); err != nil && !files.Exists(cached) {
		return err
	}
	return nil
}

// pruneCache moves what has long been unused to the scratch folder, so that nothing is
// ever found half removed.
func (p *Python) pruneCache() {
	entries, _ := os.ReadDir(p.host.Cache) // There may be no cache yet.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > unusedFor {
			_ = os.Rename(filepath.Join(p.host.Cache, entry.Name()), filepath.Join(p.host.Scratch, entry.Name()))
		}
	}
}
