// Package git is the one place where the host runs git. Every call names its git
// directory and is guarded, so that none runs anything that an agent wrote.
package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// ErrNoRepository is wrapped by Discover's refusal outside a working tree.
var ErrNoRepository = errors.New("not in a git repository")

// Repo is a repository, seen from one of its working trees.
type Repo struct {
	// Dir is the root of the working tree.
	Dir string
	// GitDir has that tree's HEAD and index, and CommonDir the objects and refs.
	GitDir, CommonDir string
	Config            Config
	// Bequest, unless nil, is a file that each git inherits, with its lock.
	Bequest *os.File

	program string
	env     []string
	memory  *memory
}

// Discover finds the repository that dir is in.
func Discover(ctx context.Context, dir string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, refusal.Errorf("cannot work in that folder: %w", err)
	}
	r, err := outside(dir)
	if err != nil {
		return nil, err
	}
	var version errgroup.Group
	version.Go(func() error { _, err := r.checkVersion(ctx); return err })
	paths, err := r.paths(ctx, "--show-toplevel", "--git-dir", "--git-common-dir")
	if err := version.Wait(); err != nil {
		return nil, err
	}
	if exitedWith(err, 128) {
		if strings.Contains(err.Error(), "not a git repository") {
			return nil, refusal.Errorf("%s is %w: change to one, name one with -C, or run `git init`", dir, ErrNoRepository)
		}
		return nil, refusal.Errorf("%s is %w with a working tree that git will use: %w", dir, ErrNoRepository, err)
	}
	if err != nil {
		return nil, err
	}
	r.Dir, r.GitDir, r.CommonDir = paths[0], paths[1], paths[2]
	return r, r.guard(ctx)
}

// Open opens a working tree whose git directory is known, and so never reads
// the tree's own .git.
func Open(ctx context.Context, dir, gitDir string) (*Repo, error) {
	r, err := outside(dir)
	if err != nil {
		return nil, err
	}
	r.GitDir = gitDir
	paths, err := r.paths(ctx, "--git-common-dir")
	if err != nil {
		return nil, err
	}
	r.CommonDir = paths[0]
	return r, r.guard(ctx)
}

// outside returns a Repo that can only run git in dir.
func outside(dir string) (*Repo, error) {
	path := files.SearchPath(dir)
	for _, folder := range path {
		if program := filepath.Join(folder, "git"); files.IsProgram(program) {
			return &Repo{Dir: dir, program: program, env: baseEnv(path), memory: &memory{}}, nil
		}
	}
	return nil, refusal.Errorf("git is not on the PATH: install git %d.%d or later", minMajor, minMinor)
}

// The first version with `merge-tree --write-tree`.
const minMajor, minMinor = 2, 38

// Version describes the git that would be used at dir, or refuses it.
func Version(ctx context.Context, dir string) (string, error) {
	r, err := outside(dir)
	if err != nil {
		return "", err
	}
	return r.checkVersion(ctx)
}

func (r *Repo) checkVersion(ctx context.Context) (string, error) {
	out, err := r.run(ctx, "version")
	if err != nil {
		return "", err
	}
	var major, minor int
	if _, err := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err != nil || major < minMajor || major == minMajor && minor < minMinor {
		return "", refusal.Errorf("%s is %q: install git %d.%d or later", r.program, out, minMajor, minMinor)
	}
	return out + ", at " + r.program, nil
}

// paths asks rev-parse for absolute paths.
func (r *Repo) paths(ctx context.Context, options ...string) ([]string, error) {
	out, err := r.do(ctx, call{
		args: append([]string{"rev-parse", "--path-format=absolute"}, options...),
		// A bare repository can be committed as plain files, config and all.
		env: []string{"GIT_CONFIG_PARAMETERS='safe.bareRepository=explicit'"},
	})
	if err != nil || len(options) == 1 {
		return []string{out}, err
	}
	paths := strings.Split(out, "\n")
	if len(paths) == len(options) {
		return paths, nil
	}
	paths = nil // One has a newline in it.
	for _, option := range options {
		path, err := r.paths(ctx, option)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path...)
	}
	return paths, nil
}

// StatePath is a path in the folder where Sandcastle keeps this repository's state.
func (r *Repo) StatePath(names ...string) string {
	return filepath.Join(append([]string{r.CommonDir, "sandcastle"}, names...)...)
}

// operationFiles maps what git leaves in a git directory during an operation
// that can stop halfway to that operation's name.
var operationFiles = [][2]string{
	{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
	{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick"},
}

// Operation names what a git directory is in the middle of, such as "rebase",
// or is empty. It only looks at names, so the directory need not be trusted.
func Operation(gitDir string) string {
	for _, entry := range operationFiles {
		if files.Exists(filepath.Join(gitDir, entry[0])) {
			return entry[1]
		}
	}
	return ""
}

// OperationFiles lists all that makes up an operation's state in a git directory.
func OperationFiles() []string {
	return append(OperationMarks(), "ORIG_HEAD", "REBASE_HEAD", "MERGE_MSG", "MERGE_MODE")
}

// OperationMarks lists those of the OperationFiles that are there only during one.
func OperationMarks() (names []string) {
	for _, entry := range operationFiles {
		names = append(names, entry[0])
	}
	return names
}
