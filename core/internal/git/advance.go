package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/internal/watchdog"
)

// InTheWayError is a refusal to overwrite the user's work.
type InTheWayError struct {
	// Paths are the files at stake, if they are known.
	Paths []string
	// Reason is in git's words.
	Reason string
}

func (e *InTheWayError) Error() string { return e.Reason }

var quotedPath = regexp.MustCompile(`(?m)^error: [^'\n]*'(.+)'`)

func inTheWay(err error) error {
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		return err
	}
	blocked := &InTheWayError{Reason: exit.Error()}
	for _, match := range quotedPath.FindAllStringSubmatch(exit.stderr, -1) {
		blocked.Paths = append(blocked.Paths, match[1])
	}
	return blocked
}

// Move is the step of a working tree from one commit to another. What is staged or
// edited elsewhere is kept, and where it cannot be, the move is an InTheWayError.
type Move struct {
	From, To string
	// Files moves the files as well as the index. It overwrites none that is
	// untracked or ignored, and removes no submodule that is checked out.
	Files bool
}

// Move makes a move and leaves HEAD alone.
func (r *Repo) Move(ctx context.Context, move Move) error {
	c, err := r.prepareMove(ctx, move)
	if err != nil {
		return err
	}
	return inTheWay(r.onIndex(ctx, c))
}

// Advance makes a move together with the ref that is checked out. The ref is locked
// throughout, or a commit of the user's could take in the new files and then win
// the race for it. Once the files have begun to move, this process may die.
func (r *Repo) Advance(ctx context.Context, ref, reason string, move Move) error {
	c, err := r.prepareMove(ctx, move)
	if err != nil {
		return err
	}
	commands, send, err := os.Pipe()
	if err != nil {
		return err
	}
	answers, answer := io.Pipe()
	var transaction errgroup.Group
	transaction.Go(func() error {
		defer commands.Close()
		defer answer.Close()
		// It waits on the move, which has the watchdog.
		_, err := r.do(watchdog.With(ctx, watchdog.Limit{}), call{
			args: []string{"update-ref", "--no-deref", "-m", "sandcastle: " + reason, "--stdin"}, stdin: commands, stdout: answer,
		})
		return err
	})
	fmt.Fprintf(send, "start\nupdate %s %s %s\nprepare\n", ref, move.To, move.From)
	for said := bufio.NewScanner(answers); said.Scan(); {
		if said.Text() == "prepare: ok" {
			c.then, c.thenLine = send, "commit"
			err = inTheWay(r.onIndex(ctx, c))
			send.Close() // Without the word, this calls the transaction off.
		}
	}
	send.Close()
	return errors.Join(err, transaction.Wait())
}

func (r *Repo) prepareMove(ctx context.Context, move Move) (call, error) {
	if !move.Files {
		return call{args: []string{"read-tree", "-i", "-m", move.From, move.To}}, nil
	}
	var changes []Change
	var both errgroup.Group
	both.Go(func() (err error) {
		changes, err = r.Between(ctx, move.From, move.To)
		return err
	})
	both.Go(func() error {
		return inTheWay(r.onIndex(ctx, call{args: []string{"update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"}}))
	})
	if err := both.Wait(); err != nil {
		return call{}, err
	}
	paths, err := r.obstacles(ctx, changes)
	if len(paths) > 0 {
		err = &InTheWayError{Paths: paths, Reason: "these would be overwritten: " + strings.Join(paths, ", ")}
	}
	return call{args: []string{"read-tree", "-v", "-m", "-u", move.From, move.To}}, err
}

// obstacles finds what git would destroy without a word: ignored files, and all
// that is in a submodule's folder.
func (r *Repo) obstacles(ctx context.Context, changes []Change) ([]string, error) {
	var found []string
	for _, change := range changes {
		if change.WasSubmodule && !change.Submodule || change.Added && !change.Submodule {
			found = append(found, r.occupants(change.Path)...)
		}
	}
	if len(found) == 0 {
		return nil, nil
	}
	// Git looks after the files that it tracks.
	tracked, err := r.Tracked(ctx)
	known := map[string]bool{}
	for _, entry := range tracked {
		known[strings.ToLower(entry.Path)] = !entry.Submodule
	}
	var paths []string
	for _, path := range found {
		if !known[strings.ToLower(path)] {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// occupants lists the files that must go for a file to be written at path: itself,
// what is in a folder of that name, or a file where one of its folders should be.
func (r *Repo) occupants(path string) (found []string) {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(r.Dir, dir)); err == nil && !info.IsDir() {
			found = []string{dir}
		}
	}
	if found != nil {
		return found
	}
	_ = filepath.WalkDir(filepath.Join(r.Dir, path), func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && !entry.IsDir() {
			found = append(found, name[len(r.Dir)+1:])
		}
		return nil
	})
	return found
}
