package mergequeue

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
)

// fixture is a repository whose branch "target" is checked out nowhere.
type fixture struct {
	*testing.T
	repo  *git.Repo
	start string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, repo: &git.Repo{Dir: t.TempDir()}}
	f.start = f.sh(`git init -q; git config user.name U; git config user.email u@example.com
		git commit -q --allow-empty -m first; git branch target; git rev-parse HEAD`)
	repo, err := git.Discover(t.Context(), f.repo.Dir)
	f.must(err)
	f.repo = repo
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) sh(script string) string {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = f.repo.Dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Errorf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f *fixture) expect(script, want string) {
	f.Helper()
	if got := f.sh(script); got != want {
		f.Errorf("%s\n got: %q\nwant: %q", script, got, want)
	}
}

// request is for a commit on the first that adds one file.
func (f *fixture) request(file, content string, gate Gate) Request {
	tip := f.sh(fmt.Sprintf(`git commit-tree -p %s -m %s $(printf '100644 blob %%s\t%[2]s\n' $(echo %s | git hash-object -w --stdin) | git mktree)`, f.start, file, content))
	return Request{Target: "target", Start: f.start, Source: file, Tip: tip, Commits: []string{tip}, Gate: gate}
}

func (f *fixture) statePath(purpose string) string {
	return (&landing{Request: Request{Target: "target"}, repo: f.repo}).statePath(purpose)
}

// enqueue returns once the request is in the queue, which it must not find empty and free.
func (f *fixture) enqueue(ctx context.Context, request Request) (wait func() (Outcome, error)) {
	joined, ended := make(chan struct{}), make(chan struct{})
	join := sync.OnceFunc(func() { close(joined) })
	request.Waiting = join
	var outcome Outcome
	var err error
	go func() {
		defer close(ended)
		defer join()
		outcome, err = Land(ctx, f.repo, request)
	}()
	<-joined
	return func() (Outcome, error) {
		<-ended
		return outcome, err
	}
}

// holdTurn is another process in the middle of a merge.
func (f *fixture) holdTurn() *lock.Lock {
	turn, err := lock.Try(f.statePath("turn.lock"))
	f.must(err)
	return turn
}

func (f *fixture) ends(wait func() (Outcome, error), want Status) Outcome {
	f.Helper()
	outcome, err := wait()
	if err != nil || outcome.Status != want {
		f.Errorf("the outcome is %+v (%v), want %s", outcome, err, want)
	}
	return outcome
}

const cancelled Status = "cancelled"

// fails is the check: no bad file, and at most one rival.
func fails(files []string) bool {
	all := strings.Join(files, " ")
	return strings.Contains(all, "bad") || strings.Count(all, "rival") > 1
}

// inTurn is what a queue that takes one file at a time would do.
func inTurn(files []string) (statuses []Status, landed []string) {
	for _, file := range files {
		status := Merged
		switch {
		case strings.HasPrefix(file, "cancel"):
			status = cancelled
		case slices.Contains(landed, file):
			status = Conflict
		case fails(append(slices.Clone(landed), file)):
			status = CheckFailed
		default:
			landed = append(landed, file)
		}
		statuses = append(statuses, status)
	}
	return statuses, landed
}

func TestSideBySideGivesWhatInTurnWould(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
			jobs, files := 1+random.IntN(6), make([]string, 8)
			var mu sync.Mutex
			running := 0
			count := func(step int) {
				mu.Lock()
				defer mu.Unlock()
				if running += step; running > jobs {
					t.Errorf("%d checks run at once, and the limit is %d", running, jobs)
				}
			}
			turn := f.holdTurn()
			waits, verdicts := make([]func() (Outcome, error), len(files)), make([][]string, len(files))
			for i := range files {
				// Two that have one name conflict.
				files[i] = []string{"good", "good", "bad", "rival", "cancel"}[random.IntN(5)] + fmt.Sprint(random.IntN(3))
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				if strings.HasPrefix(files[i], "cancel") {
					files[i] += fmt.Sprint("-", i)
				}
				pause, checked := time.Duration(random.IntN(40))*time.Millisecond, ""
				waits[i] = f.enqueue(ctx, f.request(files[i], fmt.Sprint(i), Gate{
					Jobs:   jobs,
					Stands: func() { verdicts[i] = append(verdicts[i], checked) },
					Check: func(ctx context.Context, commit string) (string, error) {
						count(1)
						defer count(-1)
						checked = commit
						if time.Sleep(pause); strings.HasPrefix(files[i], "cancel") {
							cancel()
						}
						if fails(strings.Fields(f.sh("git ls-tree --name-only " + commit))) {
							return "it fails", nil
						}
						return "", context.Cause(ctx)
					},
				}))
			}
			turn.Release()

			f.expectAsInTurn(files, waits, verdicts)
		})
	}
}

// expectAsInTurn also holds each verdict to be on the target as it then was.
func (f *fixture) expectAsInTurn(files []string, waits []func() (Outcome, error), verdicts [][]string) {
	statuses, landed := inTurn(files)
	target, history := f.start, []string{}
	for i, wait := range waits {
		outcome, err := wait()
		if errors.Is(err, context.Canceled) {
			outcome.Status, err = cancelled, nil
		}
		if f.must(err); outcome.Status != statuses[i] {
			f.Fatalf("of %v, number %d is %s, want %s", files, i, outcome.Status, statuses[i])
		}
		if outcome.Status != Merged && outcome.Status != CheckFailed {
			if len(verdicts[i]) > 0 || outcome.Status == Conflict && outcome.Against != target {
				f.Errorf("number %d was judged on a guess: %+v, %v", i, outcome, verdicts[i])
			}
			continue
		}
		if len(verdicts[i]) != 1 {
			f.Fatalf("number %d has the verdicts %v", i, verdicts[i])
		}
		f.expect("git rev-parse "+verdicts[i][0]+"^", target)
		if outcome.Status == Merged {
			target, history = verdicts[i][0], append(history, outcome.Commit)
		}
	}
	f.expect("git rev-parse target", target)
	f.expect("git rev-list --reverse --first-parent "+f.start+"..target", strings.Join(history, "\n"))
	f.expect("git ls-tree --name-only target", strings.Join(slices.Sorted(slices.Values(landed)), "\n"))
}

func TestACheckOnAFailedMergeIsStoppedAndMadeAgain(t *testing.T) {
	f := newFixture(t)
	turn, begun, overtaken := f.holdTurn(), make(chan struct{}), 0
	first := f.enqueue(t.Context(), f.request("bad", "x", Gate{Jobs: 2, Check: func(context.Context, string) (string, error) {
		<-begun
		return "it fails", nil
	}}))
	second := f.enqueue(t.Context(), f.request("good", "x", Gate{Jobs: 2, Overtaken: func() { overtaken++ }, Check: func(ctx context.Context, _ string) (string, error) {
		if overtaken > 0 {
			return "", nil
		}
		close(begun)
		<-ctx.Done()
		return "it was stopped", nil
	}}))
	turn.Release()
	f.ends(first, CheckFailed)
	f.ends(second, Merged)
	f.expect("git ls-tree --name-only target", "good")
}

func TestAUsersCommitHasTheWholeLineCheckedAgain(t *testing.T) {
	f := newFixture(t)
	turn, begun := f.holdTurn(), make(chan struct{})
	users := f.request("rival-of-the-user", "x", Gate{}).Tip
	commit := sync.OnceFunc(func() { <-begun; f.sh("git branch -f target " + users) })
	begin := sync.OnceFunc(func() { close(begun) })
	gate := func(before func()) Gate {
		return Gate{Jobs: 2, Check: func(_ context.Context, commit string) (string, error) {
			if before(); fails(strings.Fields(f.sh("git ls-tree --name-only " + commit))) {
				return "it fails", nil
			}
			return "", nil
		}}
	}
	first, second := f.enqueue(t.Context(), f.request("good", "x", gate(commit))), f.enqueue(t.Context(), f.request("rival", "x", gate(begin)))
	turn.Release()
	f.ends(first, Merged)
	f.ends(second, CheckFailed)
	f.expect("git ls-tree --name-only target", "good\nrival-of-the-user")
}

func TestAnotherProcessGoesBeforeThoseThatCameAfterIt(t *testing.T) {
	f := newFixture(t)
	turn, begun, goOn := f.holdTurn(), make(chan struct{}), make(chan struct{})
	first := f.enqueue(t.Context(), f.request("first", "x", Gate{Jobs: 8, Check: func(context.Context, string) (string, error) {
		close(begun)
		<-goOn
		return "", nil
	}}))
	turn.Release()
	<-begun
	door, err := lock.Wait(t.Context(), f.statePath("door.lock"))
	f.must(err)
	late := f.enqueue(t.Context(), f.request("late", "x", Gate{Jobs: 8}))
	close(goOn)
	turn, err = lock.Wait(t.Context(), f.statePath("turn.lock"))
	f.must(err)
	door.Release()
	f.ends(first, Merged)
	f.expect("git ls-tree --name-only target", "first")
	turn.Release()
	f.ends(late, Merged)
}

func TestAMessageMakesOneMergeCommit(t *testing.T) {
	f := newFixture(t)
	land := func(request Request, want Status) Outcome {
		request.Message = func() string { return "Landed " + request.Source }
		return f.ends(func() (Outcome, error) { return Land(t.Context(), f.repo, request) }, want)
	}
	ahead := f.request("a", "x", Gate{})
	f.expect("git log -1 --format='%s %P' "+land(ahead, Merged).Commit, "Landed a "+f.start+" "+ahead.Tip)
	land(ahead, Nothing)
	failed := land(f.request("b", "x", Gate{Check: func(context.Context, string) (string, error) { return "no", nil }}), CheckFailed).Failed
	f.expect("git log -1 --format=%s "+failed+"; git ls-tree --name-only "+failed, "Merge target into b\na\nb")
	f.expect("git log --first-parent --format=%s target", "Landed a\nfirst")
}

func TestOnlyTheLockOfAMoveThatWasKilledIsCleared(t *testing.T) {
	f := newFixture(t)
	request, killed := f.request("a", "x", Gate{}), f.request("b", "x", Gate{}).Tip
	refLock, long := filepath.Join(f.repo.CommonDir, "refs/heads/target.lock"), time.Now().Add(-time.Hour)
	f.must(os.MkdirAll(filepath.Dir(f.statePath("")), 0o700))
	for _, lockedFor := range []string{f.start, killed} {
		f.must(errors.Join(os.WriteFile(f.statePath("moving-1"), []byte(killed), 0o600), os.WriteFile(refLock, []byte(lockedFor+"\n"), 0o600), os.Chtimes(refLock, long, long)))
		if outcome, err := Land(t.Context(), f.repo, request); (outcome.Status == Merged) != (lockedFor == killed) {
			t.Errorf("with a lock for %s, and %s cut off: %+v, %v", lockedFor, killed, outcome, err)
		}
	}
}
