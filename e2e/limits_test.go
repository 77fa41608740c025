package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
)

// reporting lets an agent that says so report its usage with USE.
func reporting(flags ...string) []string {
	return append([]string{"--agent-opt", "reports_usage=true"}, flags...)
}

const use = `USE() { echo "::sandcastle usage $*" >&2; }; `

func (o *outcome) limited(name core.LimitName, says ...string) *outcome {
	o.t.Helper()
	o.exited(1, says...)
	equal(o.t, "the status", o.Status, core.StatusLimited)
	equal(o.t, "the limit", o.Limit.Name, name)
	contains(o.t, o.Error, "--"+string(name)+" "+o.Limit.Setting)
	return o
}

func (o *outcome) cost(want string) *outcome {
	o.t.Helper()
	equal(o.t, "the cost", fmt.Sprintf("%.2f", *o.Usage().CostUSD), want)
	return o
}

func TestALimitStopsTheAgentAtOnceAndKeepsItsWork(t *testing.T) {
	for name, setting := range map[core.LimitName]string{core.LimitMaxCost: "1.5", core.LimitMaxTokens: "100"} {
		t.Run(string(name), func(t *testing.T) {
			w := newWorld(t)
			o := w.run(use+"USE input=60 cost=1; C f; echo edit > e; USE cache_read=60 cost=1; sleep 600", reporting("--"+string(name), setting, "--strategy", "merge-to-head")...)
			o.limited(name).committed(1).cost("2.00")
			equal(t, "the setting", o.Limit.Setting, setting)
			equal(t, "the edit", w.read(o.preserved("e")), "edit\n")
			w.expect("git log --format=%s main", "first")
			w.expectNothingRunning()
		})
	}
}

func TestCostAddsUpOverIterationsAtTheConfiguredPrice(t *testing.T) {
	w := newWorld(t)
	w.write(".sandcastle/config.toml", "max_cost = 7\n[price]\ninput = 1\noutput = 10.0\ncache_read = 0.5\n")
	o := w.run(use+"C f; USE input=500000 output=100000 cache_read=2000000 cache_write=500000", reporting("--max-iterations", "9")...)
	equal(t, "iterations", len(o.limited(core.LimitMaxCost, "$9.00").cost("9.00").Iterations), 3)

	// The agent's own figure replaces the estimate, unless it is zero.
	w.run(use+"USE input=2000000; USE cost=0.25; USE input=1000000 cost=0", reporting()...).done().cost("1.25")
}

func TestAnAgentThatHasFinishedIsNotFailedByALimit(t *testing.T) {
	w := newWorld(t)
	p := w.start(use+"C f; DONE; PAUSE; USE cost=5; sleep 600", reporting("--max-cost", "1", "--strategy", "merge-to-head", "--completion-timeout", "1h")...)
	p.paused().goOn().wait().merged(1).cost("5.00")
}

func TestALimitThatCouldNeverTriggerIsRefused(t *testing.T) {
	w := newWorld(t)
	codex := []string{"run", "--prompt", "p", "--agent", "codex", "--network-mode", "none"}
	w.run("C f", "--max-cost", "1").refused("reports no cost", "reports_usage=true", "--timeout")
	w.run("C f", "--max-tokens", "1").refused("reports no tokens")
	w.sandcastle(append(codex, "--max-cost", "1")...).refused("reports no cost", "[price]")
	w.expectTidy("main")
	w.run("true", reporting("--max-cost", "1")...).done("did not count it")

	w.write(".sandcastle/config.toml", "[price]\ninput = 1\noutput = 1\n")
	w.run("C f", "--max-cost", "1").refused("nor tokens to put a price on")
}

func TestLimitsThatMakeNoSenseAreRefused(t *testing.T) {
	w := newWorld(t)
	for flag, says := range map[string]string{
		"--max-cost=0": "above zero", "--max-cost=NaN": "above zero", "--max-cost=inf": "dollars", "--max-tokens=-1": "above zero",
		"--timeout=5": "unit", "--until=25:00": "07:00", "--until=2001-01-01 07:00": "past", "--max-unchanged=-1": "0 for no limit",
	} {
		w.run("true", flag).refused(says)
	}
	for config, says := range map[string]string{
		"max_cost = 0": "above zero", `max_cost = "$4"`: "max_cost must be a number", "max_tokens = 1.5": "whole number", `until = "7"`: "07:00",
		"[price]\ninput = 1": "both input and output", "[price]\ninput = -1\noutput = 1": "negative", "[price]\ninptu = 1": `did you mean "input"`,
	} {
		w.write(".sandcastle/config.toml", config)
		w.run("true").refused(says)
	}
	w.write(".sandcastle/config.toml", `until = "2001-01-01 07:00"`)
	equal(t, "the run", w.run("true").limited(core.LimitUntil, "2001-01-01T07:00").RunID, "")
}

func TestTimeLimitsStopWhateverTheRunIsDoing(t *testing.T) {
	w := newWorld(t)
	w.run("sleep 600", "--timeout", "1s").limited(core.LimitTimeout, "1s")
	w.run("true", "--timeout", "1s", "--check", "sleep 600", "--agent-opt", "run=git commit -q --allow-empty -m e").limited(core.LimitTimeout)
	w.write(".sandcastle/config.toml", fmt.Sprintf("until = %q\n[hooks.sandbox]\non_sandbox_ready = [{command = 'sleep 600', timeout = '1h'}]", time.Now().Add(2*time.Second).Format(time.RFC3339)))
	w.run("true").limited(core.LimitUntil)
	w.expect("git log --format=%s main", "first")
	w.expectNothingRunning()
}

func TestALimitBoundsTheAgentOfAMerge(t *testing.T) {
	w := newWorld(t)
	w.sh("git switch -qc x; echo x > a.txt; git commit -qam x; git switch -q main; echo m > a.txt; git commit -qam m")
	args := []string{"merge", "x", "--json", "--resolve", "--network-mode", "none", "--agent", "command", "--agent-opt", "run=" + use + "USE cost=2; sleep 600", "--max-cost", "1"}
	w.sandcastle(args...).refused("reports no cost")
	w.sandcastle(slices.Concat(args, reporting())...).limited(core.LimitMaxCost)
	w.expect("git log -1 --format=%s main", "m")
}

func TestIterationsThatChangeNothingComeToAnEnd(t *testing.T) {
	w := newWorld(t)
	o := w.run("case $SANDCASTLE_ITERATION in 2) C f;; 4) echo > e;; 6) echo more >> e;; 8) rm e;; esac", "--strategy", "merge-to-head", "--max-iterations", "50", "--max-unchanged", "2")
	o.merged(1).done("--max-unchanged 2")
	equal(t, "iterations", len(o.Iterations), 10)
	equal(t, "the status", o.Status, core.StatusExhausted)
	equal(t, "the limit", *o.Limit, core.Limit{Name: core.LimitMaxUnchanged, Setting: "2"})

	equal(t, "iterations by default", len(w.run("true", "--max-iterations", "6").done().Iterations), 5)
	equal(t, "iterations with no limit", len(w.run("true", "--max-iterations", "6", "--max-unchanged", "0").done().Iterations), 6)
}

func TestAUsageLimitIsWaitedOutAtNoCostInRetries(t *testing.T) {
	w := newWorld(t)
	o := w.run(`if [ ! -e ~/reset ]; then C f; expr $(date +%s) + 4 > ~/reset; echo "::sandcastle usage-limit $(cat ~/reset)" >&2; exit 1; fi
		[ $(date +%s) -ge $(cat ~/reset) ] && C g`, "--retries", "1").merged(2)
	equal(t, "iterations", len(o.Iterations), 1)

	const inAnHour = `echo "::sandcastle usage-limit $(expr $(date +%s) + 3600)" >&2; exit 1`
	w.run("C h; "+inAnHour, "--timeout", "30m", "--retries", "0", "--branch", "x").limited(core.LimitTimeout, "cannot go on before").committed(1)
	w.run(strings.Replace(inAnHour, "3600", "3600000", 1)).failed("too long to wait")
	lacks(t, w.run("echo ::sandcastle login-failed >&2; exit 75").failed("could not log in").stderr, "retry")
}

func TestAUsageLimitOrAFailedLoginIsTheWholeNights(t *testing.T) {
	w := newWorld(t).backlog("a", "b", "c")
	night := func(failure string, flags ...string) *worked {
		o := w.work(`[ $T = b ] && sleep 600; echo "::sandcastle `+failure+`" >&2; exit 1`, append(flags, "--jobs", "2")...)
		return o.ended(1, "a:failed b:failed c:not-started")
	}
	contains(t, night("login-failed").task("c").Reason, "could not log in")
	o := night("usage-limit $(expr $(date +%s) + 7200)", "--timeout", "1h", "--task-timeout", "30m")
	contains(t, o.task("c").Reason, "--timeout 1h", "cannot go on before")
	w.expectNothingRunning()
}
