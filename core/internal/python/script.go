package python

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// What a script may use.
const (
	MemoryMB  = 512
	TmpMB     = 64
	Processes = 64
)

const (
	maxOutput     = 1 << 20
	scriptName    = "script.py"
	packagesMount = "packages"
)

func scriptLimits() *pb.Limits {
	return &pb.Limits{MemoryBytes: MemoryMB << 20, TmpBytes: TmpMB << 20, Processes: Processes, Hardened: true}
}

// Outcome is what came of a script.
type Outcome struct {
	Ending
	// Output is the end of its standard output.
	Output string
	Images []Image
	// LeftOut says which images are not among those, if any.
	LeftOut string
}

// IsForPip reports whether a variable is one that only pip gets, since it may have a password.
func IsForPip(name string) bool { return strings.HasPrefix(name, "PIP_") }

func (p *Python) scriptEnv() environment.Vars {
	env := environment.Merge(environment.Vars{
		"HOME": "/tmp", "MPLBACKEND": "Agg", "PYTHONUTF8": "1", "PYTHONDONTWRITEBYTECODE": "1",
		// What was printed before a kill says how far the script got.
		"PYTHONUNBUFFERED": "1",
		// These start a thread for each of the host's cores, which may be more than are allowed.
		"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "POLARS_MAX_THREADS": "2",
	}, p.host.Env)
	maps.DeleteFunc(env, func(name, _ string) bool { return IsForPip(name) })
	return env
}

// Run runs a script from /tmp, with a workspace and packages that it cannot change,
// since they are on the host's disk.
func (p *Python) Run(ctx context.Context, script string, packages Packages, limit time.Duration) (outcome Outcome, err error) {
	err = p.host.inWorkspace(func(dir string) error {
		if err := os.WriteFile(filepath.Join(dir, scriptName), []byte(script), 0o644); err != nil {
			return err
		}
		spec := Spec{Workspace: dir, Limits: scriptLimits(), Mounts: []*pb.Mount{{Host: []byte(dir), Sandbox: []byte("."), ReadOnly: true}}}
		if packages.dir != "" {
			spec.Mounts = append(spec.Mounts, &pb.Mount{Host: []byte(packages.dir), Sandbox: []byte(packagesMount), ReadOnly: true})
			if err := os.Mkdir(filepath.Join(dir, packagesMount), 0o755); err != nil {
				return err
			}
		}
		return p.host.Within(ctx, spec, func(s Sandbox) error {
			outcome, err = p.runIn(ctx, s, limit)
			return err
		})
	})
	return outcome, err
}

func (p *Python) runIn(ctx context.Context, s Sandbox, limit time.Duration) (Outcome, error) {
	env := p.scriptEnv()
	env["PYTHONPATH"] = s.Workspace + "/" + packagesMount
	start, output := command(env, s.Workspace+"/"+scriptName), tail.New(maxOutput)
	start.Dir = []byte("/tmp")
	ended, err := s.run(ctx, limit, start, output)
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Ending: ended}
	var cut bool
	if outcome.Output, cut = output.Text(); cut {
		outcome.Output = "[earlier output cut]\n" + outcome.Output
	}
	if ended.Failure == "" {
		outcome.Images, outcome.LeftOut, err = p.images(ctx, s)
		return outcome, err
	}
	outcome.Reason = "the script " + ended.Reason + map[Failure]string{
		TimedOut:       ", as an endless loop would",
		OutOfMemory:    fmt.Sprintf(" (the limit is %d MB)", MemoryMB),
		OutOfProcesses: fmt.Sprintf(" (%d), as a fork loop would", Processes),
	}[ended.Failure]
	return outcome, nil
}
