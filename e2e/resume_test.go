package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
)

// inTwoGoes commits f and leaves an edit, and once it is resumed, commits that edit.
const inTwoGoes = `if grep -q 'cut off'; then git add e; git commit -qm e; DONE; else C f; echo edit > e; PAUSE; fi`

func (w *world) resume(id string, flags ...string) *outcome {
	w.t.Helper()
	return w.sandcastle(append([]string{"resume", id, "--json"}, flags...)...)
}

func TestAKilledRunIsResumed(t *testing.T) {
	t.Parallel()
	test := func(name string, place func(*world) *world, flags []string) {
		t.Run(name, func(t *testing.T) {
			w := place(newWorld(t))
			id := w.start(inTwoGoes, flags...).paused().killed()
			o := w.resume(id[:5]).done().committed(2)
			equal(t, "the run", fmt.Sprint(o.RunID, " ", o.Status, " ", len(o.Iterations)), id+" completed 1")
			w.expect("git log --format=%s "+o.Branch+"; git show "+o.Branch+":e", "e\nf\nfirst\nedit")
			equal(t, "the open runs", len(w.ps()), 0)
			if slices.Contains(flags, "--branch") {
				w.expectTidy("main", "x")
			} else {
				o.merged(2).expectTidy("main")
			}
		})
	}
	for name, flags := range strategies {
		test(name, func(w *world) *world { return w }, flags)
	}
	test("docker", (*world).withDocker, merge)
	test("isolated", (*world).withFaraway, nil)
	test("isolated branch", (*world).withFaraway, strategies["branch"])
}

func TestAFailedRunGoesOnWithItsIterationAndItsTarget(t *testing.T) {
	w := newWorld(t)
	w.configure(`hooks.host.on_worktree_ready = [{command = "echo ran >> ` + w.path("../hooked") + `"}]`)
	const script = `if [ $SANDCASTLE_ITERATION = 2 ] && ! grep -q 'cut off'; then exit 1; fi; C f$SANDCASTLE_ITERATION`
	id := w.run(script, append(merge, "--max-iterations", "3", "--trust")...).failed().committed(1).RunID
	w.sh("C mine; git switch -qc other")
	w.resume(id).refused("wants to", "run on the host")
	w.sandcastle("gc").done()
	o := w.resume(id, "--trust").merged(3)
	equal(t, "the run", fmt.Sprint(o.Status, " ", len(o.Iterations), " ", o.Branch), "exhausted 3 main")
	w.expect("git ls-tree --name-only main; cat ../hooked", ".sandcastle\na.txt\nf1\nf2\nf3\nmine\nran\nran")
	w.expectTidy("main", "other")
}

func TestARunKilledInACheckRetryHasAllItsCommits(t *testing.T) {
	w := newWorld(t)
	const script = `if [ ! -e f ]; then C f; elif [ ! -e g ]; then C g; PAUSE; else grep -q 'Do the task' && C h; fi`
	id := w.start(script, "--check", "test -e h", "--check-retries", "1").paused().killed()
	run := recordAs[core.RunDetails](w, "show", id)
	equal(t, "the run", fmt.Sprint(run.Status, " ", run.CommitCount, " ", run.IterationCount, " ", run.Resumable), "interrupted 2 2 true")
	contains(t, w.sandcastle("ps").done().stdout, id+"  interrupted")
	w.resume(id).merged(3).done("not started again")
	w.expect("git log --format=%s", "h\ng\nf\nfirst")
	w.expectTidy("main")
}

func TestSecretsAreNotStoredForAResume(t *testing.T) {
	w := newWorld(t)
	w.write("../vault", "fetched-1234")
	w.env = append(w.env, "PASSED=passed-1234")
	const script = `grep -q 'cut off' && echo "$MY_TOKEN $PASSED $FETCHED $PLAIN" > f && git add f && git commit -qm f`
	id := w.run(script, "--branch", "x", "--env", "MY_TOKEN=given-1234", "--env", "PASSED", "--env", "PLAIN=plain", "--secret", "FETCHED=cat ../vault").failed().RunID
	w.expect("grep -rlE '(given|passed|fetched)-1234' .git .sandcastle || true", "")
	w.resume(id).refused("--env MY_TOKEN=")
	w.resume(id, "--env", "MY_TOKEN=again-1234").done().committed(1)
	w.expect("git show x:f", "again-1234 passed-1234 fetched-1234 plain")
}

func TestAKilledRunGoesOnInItsSession(t *testing.T) {
	t.Parallel()
	const id = "11111111-2222-3333-4444-555555555555"
	for _, isolated := range []bool{false, true} {
		t.Run(fmt.Sprint("isolated=", isolated), func(t *testing.T) {
			w := newWorld(t)
			w.write("../bin/claude", `#!/bin/sh
				echo '{"type":"system","subtype":"init","session_id":"`+id+`"}'
				case "$*" in *`+id+`*) cat ~/.claude/projects/*/`+id+`.jsonl > f; git add f; git commit -qm f >&2; echo '{"type":"result","result":"done"}'; exit; esac
				mkdir -p ~/.claude/projects/p; echo said > ~/.claude/projects/p/`+id+`.jsonl
				printf '%s\n' '{"type":"assistant","message":{"content":[{"type":"text","text":"paused\n"}]}}'; sleep 600`)
			w.env = append(w.env, "PATH="+w.path("../bin")+":/usr/bin:/bin")
			args := []string{"run", "--prompt", "p", "--network-mode", "none", "--branch", "x"}
			if isolated {
				args = append(args, w.isolatedFlags()...)
				args = append(args, "--env", "PATH="+w.path("../bin")+":/usr/bin:/bin")
			}
			p := w.launch("", args...).paused()
			if !isolated {
				w.eventually("a draft", func() bool { return w.sh("cat .git/sandcastle/sessions/1/*/*drafts/*/* 2>/dev/null || true") != "" })
			}
			o := w.resume(p.killed()).done().committed(1)
			w.expect("git show x:f; cat "+o.Iterations[0].SessionFilePath+"; ls .git/sandcastle/sessions/1/*/*drafts", "said\nsaid")
		})
	}
}

func TestClaudeCodeGoesOnInItsSessionAfterAKill(t *testing.T) {
	w := claudeWorld(t)
	const model = "-command 'test -e begun || { touch begun; sleep 600; }; git add begun; git commit -qm begun'"
	p := w.launch("", append([]string{"run"}, w.realFlags(claudeCode, model, "--branch", "x", "--prompt", "The word is xyzzy.")...)...)
	w.eventually("a draft with the tool's call", func() bool {
		return w.sh("ls .sandcastle/worktrees/*/begun >/dev/null 2>&1 && grep -l tool_use .git/sandcastle/sessions/1/*/*drafts/*/* || true") != ""
	})
	o := w.resume(p.killed()).done()
	w.expect(`grep '"type":"user"' `+o.Iterations[0].SessionFilePath+" | grep -c xyzzy", "2")
}

// SANDCASTLE_TEST_KILLS makes it longer, and SANDCASTLE_TEST_SEED changes its moments.
func TestKillsAtAnyMomentLoseAndRepeatNothing(t *testing.T) {
	w := newWorld(t).killedAtRandom()
	kills, _ := strconv.Atoi(cmp.Or(os.Getenv("SANDCASTLE_TEST_KILLS"), "12"))
	seed, _ := strconv.ParseUint(os.Getenv("SANDCASTLE_TEST_SEED"), 10, 64)
	random := rand.New(rand.NewPCG(seed, 7))
	const script = `for n in 1 2; do git cat-file -e HEAD:$TASK-$n 2>/dev/null || C $TASK-$n; done`
	flags := func(task int) []string { return []string{"--check", "true", "--env", fmt.Sprint("TASK=t", task)} }
	whole := timed(func() { w.run(script, flags(0)...).merged(2) })
	killWithin := func(p *process, span time.Duration) {
		time.Sleep(time.Duration(random.Float64() * float64(span)))
		_ = p.cmd.Process.Signal(syscall.SIGKILL) // It may have ended.
		_ = p.cmd.Wait()
	}
	want := []string{"first", "t0-1", "t0-2"}
	for task := 1; task <= kills/3; task++ {
		killWithin(w.start(script, flags(task)...), whole)
		killWithin(w.launch("", "gc"), whole/3)
		if run := w.ps("--all")[0]; len(w.ps("--all")) == task {
			w.run(script, flags(task)...).merged(2)
		} else if run.Status != core.StatusCompleted {
			killWithin(w.launch("", "resume", run.RunID), whole)
			if w.ps("--all")[0].Status != core.StatusCompleted {
				w.resume(run.RunID).merged(2)
			}
		}
		want = append(want, fmt.Sprintf("t%d-1", task), fmt.Sprintf("t%d-2", task))
	}
	slices.Sort(want)
	w.expect("git log --no-merges --format=%s | LC_ALL=C sort", strings.Join(want, "\n"))
	w.sandcastle("gc").done()
	equal(t, "the open runs", len(w.ps()), 0)
	w.expectTidy("main")
}

func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	for name, flags := range strategies {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			// The file that fills the disk is ignored, and the agent's own.
			const agent = `if grep -q 'cut off'; then git add e; git commit -qm e; else C f; echo edit > e; cat /dev/zero > .go-on; echo full; fi`
			w.write("../session", `mkdir ../small; mount -t tmpfs -o size=4m tmpfs ../small; cp -a . ../small; cd ../small
				"$@" >../failed && exit 9
				"$1" resume "$(ls .git/sandcastle/events | cut -d. -f1)" >&2 && exit 8
				"$1" gc >&2 || :
				find . -name .go-on -delete
				"$1" resume --json "$(ls .git/sandcastle/events | cut -d. -f1)" >../resumed
				git log --all --topo-order --format=%s; git show $(git log --all -1 --format=%H -- e):e
				git status --porcelain; ls .git/sandcastle/worktrees; git fsck --no-dangling --no-progress`)
			cmd := w.command("unshare", slices.Concat([]string{"--user", "--map-root-user", "--mount", "sh", "-e", "../session", w.program()}, w.agentArgs(agent, flags...))...)
			var said strings.Builder
			cmd.Stderr = &said
			out, err := cmd.Output()
			if err != nil || string(out) != "e\nf\nfirst\nedit\n" {
				t.Fatalf("%v\n%s\n%s", err, out, &said)
			}
			contains(t, strings.ToLower(w.read("../failed")), `"status": "failed"`, "no space left")
			equal(t, "the commits that are reported", strings.Count(w.read("../resumed"), `"sha"`), 2)
		})
	}
}
