package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// steadyAgent does a task in three commits and goes on from those that it finds. Half-done
// work fails the check, and so does each fifth task until it is told so.
const steadyAgent = `set -e
step() { git add -A; git commit -qm "$T $1"; echo "committed $(git rev-parse HEAD)"; sleep 0.05; }
has() { git log --format=%s | grep -qx "$T $1"; }
has 1 || { touch "bad-$T"; step 1; }
has 2 || { touch "$T"; step 2; }
case $T in *[05]) echo "$P" | grep -q -e 'were checked' -e check-failed || exit 0;; esac
has 3 || { rm -f "bad-$T"; step 3; }
DONE`

// TestWorkSurvivesKills is short unless SANDCASTLE_TEST_KILLS is set. SANDCASTLE_TEST_SEED
// chooses other victims and moments.
func TestWorkSurvivesKills(t *testing.T) {
	t.Parallel()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SANDCASTLE_TEST_SEED"), "1"), 10, 64)
	must(t, err)
	for sandbox, s := range map[string]storm{"native": {tasks: 6, jobs: 4, kills: 6}, "docker": {tasks: 3, jobs: 3, kills: 3}} {
		t.Run(sandbox, func(t *testing.T) {
			if s.world, s.dice = newWorld(t).killedAtRandom(), rand.New(rand.NewPCG(seed, 0)); sandbox == "docker" {
				s.withDocker()
			}
			if long := os.Getenv("SANDCASTLE_TEST_KILLS"); long != "" {
				kills, err := strconv.Atoi(long)
				must(t, err)
				s.tasks, s.jobs, s.kills = 30, 8, kills
			}
			s.rage()
			s.expectNoHarm()
		})
	}
}

// storm kills parts of a `sandcastle work`, and starts that again whenever it has ended.
type storm struct {
	*world
	dice               *rand.Rand
	tasks, jobs, kills int

	ids     []string
	victims map[string]int
	// said is all that the commands have printed.
	said strings.Builder
}

func (s *storm) addTasks(n int) {
	for range n {
		id, needs := fmt.Sprintf("t%03d", len(s.ids)+1), ""
		if len(s.ids) > 2 && s.dice.IntN(4) == 0 {
			needs = s.ids[s.dice.IntN(len(s.ids))]
		}
		s.backlog(id + ":" + needs)
		s.ids = append(s.ids, id)
	}
}

func (s *storm) startAgain() *process {
	return s.startWork(steadyAgent, "--jobs", strconv.Itoa(s.jobs), "--check", "! ls bad-* 2>/dev/null", "--check-retries", "1")
}

func (s *storm) landed() int { return len(strings.Fields(s.sh("exec 2>/dev/null; " + landedTasks))) }

func (s *storm) rage() {
	s.addTasks(s.tasks)
	s.victims = map[string]int{}
	for killed, idle := 0, 0; killed < s.kills; idle++ {
		if idle > 20 {
			s.t.Fatalf("the work keeps ending by itself:\n%s", s.lastWords())
		}
		if s.landed() == len(s.ids) { // A kill must have something to spoil.
			s.addTasks(2)
		}
		p := s.startAgain()
		for victim := ""; victim != "command" && killed < s.kills && s.awaitMoment(p, killed); {
			if victim = s.kill(p); victim != "" {
				s.victims[victim]++
				killed, idle = killed+1, 0
			}
		}
		s.await(p)
	}
	if last := s.await(s.startAgain()); last.exit != 0 {
		s.t.Fatalf("the work does not finish in peace:\n%s", s.lastWords())
	}
	if s.t.Logf("%d tasks, and these kills: %v", len(s.ids), s.victims); s.kills >= 50 && len(s.victims) < 3 {
		s.t.Error("one kind of victim was never found")
	}
}

// await gives a backlog, which takes longer than one run, as long as it keeps printing.
func (s *storm) await(p *process) *outcome {
	for s.awaitLines(p, 1) {
	}
	o := p.wait()
	s.said.WriteString(o.stderr)
	return o
}

func (s *storm) lastWords() string { return s.said.String()[max(0, s.said.Len()-8000):] }

// awaitLines reports whether the command has printed so many more lines, and not ended.
func (s *storm) awaitLines(p *process, n int) bool {
	lines := func() int { return strings.Count(p.stderr.String(), "\n") }
	ended := func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
		return strings.Contains(string(stat), ") Z ")
	}
	for goal := lines() + n; lines() < goal && !ended(); {
		before := lines()
		s.eventually("the work to go on", func() bool { return lines() > before || ended() })
	}
	return !ended()
}

// awaitMoment goes by the work's progress and not by the clock, and spreads the kills over
// the whole backlog, so that they hit the same things on a slow machine as on a fast one.
func (s *storm) awaitMoment(p *process, killed int) bool {
	window := s.jobs
	if s.landed()*s.kills < killed*s.tasks {
		window *= 6
	}
	going := s.awaitLines(p, 1+s.dice.IntN(window))
	time.Sleep(time.Duration(s.dice.IntN(40)) * time.Millisecond)
	return going
}

// kill chooses a victim, and waits until there is one. It returns "" if the work ends first.
func (s *storm) kill(p *process) string {
	victim, pick := []string{"command", "plugin", "sandbox"}[s.dice.IntN(3)], s.dice.IntN(1000)
	if victim == "command" {
		p.signal(syscall.SIGKILL)
		return victim
	}
	for !s.hit(victim, pick) {
		if !s.awaitLines(p, 1) {
			return ""
		}
	}
	return victim
}

func (s *storm) hit(victim string, pick int) bool {
	if victim == "sandbox" && s.container != "" {
		all := regexp.MustCompile(`(?m)^\w+`).FindAllString(s.containers(), -1)
		return len(all) > 0 && s.command(s.container, "kill", all[pick%len(all)]).Run() == nil
	}
	all := s.plugins("")
	if victim == "sandbox" {
		all = childrenOf(s.plugins("native"))
	}
	return len(all) > 0 && syscall.Kill(all[pick%len(all)], syscall.SIGKILL) == nil
}

func (s *storm) plugins(name string) []int {
	found := s.processes()
	maps.DeleteFunc(found, func(_ int, commandLine string) bool {
		program, _, _ := strings.Cut(commandLine, " ")
		return !strings.Contains(program, "sandcastle-plugin-"+name)
	})
	return slices.Sorted(maps.Keys(found))
}

func childrenOf(parents []int) (children []int) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		var state rune
		var parent int
		_, err := fmt.Sscanf(string(stat[bytes.LastIndexByte(stat, ')')+1:]), " %c %d", &state, &parent)
		if pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path))); err == nil && state != 'Z' && slices.Contains(parents, parent) {
			children = append(children, pid)
		}
	}
	return children
}

func (s *storm) expectNoHarm() {
	s.expect(landedTasks, strings.Join(s.ids, " "))
	s.expect("git rev-list --first-parent --count main..sandcastle/work", strconv.Itoa(len(s.ids)))
	s.expect("for commit in $(git rev-list --first-parent sandcastle/work); do git ls-tree --name-only $commit; done | grep bad- || true", "")
	// A step that is done twice was lost once, even if its agent did not live to announce it.
	s.expect("git log --no-merges --format=%s main..sandcastle/work | sort | uniq -c | awk '$1 == 1' | wc -l", strconv.Itoa(3*len(s.ids)))
	history := s.sh("git rev-list sandcastle/work")
	announced := regexp.MustCompile(`committed ([0-9a-f]{40})`).FindAllStringSubmatch(s.said.String(), -1)
	if len(announced) < len(s.ids) {
		s.t.Errorf("only %d commits were announced", len(announced))
	}
	for _, match := range announced {
		if !strings.Contains(history, match[1]) {
			s.t.Errorf("the agent's commit %s has not landed", match[1])
		}
	}
	s.sandcastle("gc").done()
	refs := []string{"main", "sandcastle/work"}
	for _, id := range s.ids {
		refs = append(refs, "tasks/files-"+id)
	}
	s.expectTidy(refs...)
}
