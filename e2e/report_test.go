package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/diff"
	"github.com/sandcastle-go/sandcastle/core/event"
	workreport "github.com/sandcastle-go/sandcastle/core/report"
)

// reported checks the order of a report's tasks, with their outcomes and risks.
func (w *world) reported(want string, args ...string) (read workreport.Report) {
	w.t.Helper()
	must(w.t, json.Unmarshal([]byte(w.sandcastle(append([]string{"report", "--json"}, args...)...).done().stdout), &read))
	var got []string
	for _, task := range read.Tasks {
		text := task.ID + ":" + string(task.Outcome)
		for _, risk := range task.Risks {
			text += "+" + string(risk.Kind)
		}
		got = append(got, text)
	}
	equal(w.t, "the report", strings.Join(got, " "), want)
	return read
}

func TestTheReportPutsRiskyTasksFirst(t *testing.T) {
	w := newWorld(t).backlog("a", "b", "c", "d", "e", "f:e", "g")
	w.sandcastle("report", "--json").exited(2, "no record", "run one first")
	w.sh("C x_test.go")
	first := w.work(use+`case $T in a) USE cost=0.25; C '<u>';; b) C go.sum; echo > loose;; c) git rm -q x_test.go; git commit -qm rm;;
		d) C .ci/run; C bad;; e) echo '<blocked>Which <u>one</u>?</blocked>';; esac; DONE`, "--jobs", "3", "--check", "! ls bad")
	const night = "c:landed+tests-deleted b:landed+lock-file-changed+leftovers d:check-failed+ci-changed e:blocked f:not-started a:landed g:no-change"
	read := w.reported(night)
	a := read.Tasks[5]
	equal(t, "a's files", fmt.Sprint(a.Change.Files), fmt.Sprint([]diff.File{{Path: "<u>", Status: "added", Added: 1}}))
	for _, phase := range []event.Phase{event.PhaseAgent, event.PhaseCheck} {
		if !slices.ContainsFunc(a.Spans, func(s workreport.Span) bool { return s.Phase == phase && s.EndedAt.After(s.StartedAt) }) {
			t.Errorf("a has no span for %s: %v", phase, a.Spans)
		}
	}
	for _, format := range [][]string{{"report"}, {"report", "--markdown"}} {
		contains(t, w.sandcastle(format...).done().stdout, "3 landed", "3 risky", "1 file +1 -0", "$0.25", "x_test.go", "Which <u>one</u>?", "sandcastle retry e --note '…'")
	}
	page := w.sandcastle("report", "--html").done().stdout
	contains(t, page, "Which &lt;u&gt;one", `<span class="deleted">-x`, `<i class="agent"`)
	lacks(t, page, "<u>")
	w.sandcastle("report", "--html", "--markdown").exited(2, "only one")
	w.sandcastle("report", "nothing").exited(2, "leave the id out")

	w.retry("e", "C e")
	retried := w.reported("c:landed+tests-deleted b:landed+lock-file-changed+leftovers d:check-failed+ci-changed f:not-started a:landed e:landed g:no-change")
	equal(t, "the work before", w.reported("e:landed", retried.WorkID).PreviousWorkID, first.WorkID)
	w.sh("git branch -D sandcastle/task/files-d; git reflog expire --expire=now --all; git prune; rm -r .git/sandcastle/events")
	w.reported("c:landed+tests-deleted b:landed+lock-file-changed+leftovers e:blocked d:check-failed f:not-started a:landed g:no-change", first.WorkID[:6])
	contains(t, w.sandcastle("report", first.WorkID).done().stdout, "its size and risks are unknown")
}

func TestTheReportFlagsAConflictThatAModelResolved(t *testing.T) {
	w := newWorld(t).backlog("a", "b")
	w.sh("git switch -qc sandcastle/task/files-b; echo b > f; C f; git switch -q main")
	w.work(`case $T in a) C f;; b) if [ -n "$(git ls-files -u)" ]; then echo both > f; git add f; fi;; esac; DONE`, "--resolve")
	w.reported("b:landed+conflict-resolved a:landed")
}

func TestTheReportOfAWorkThatRunsAndThenDiesHasItsHosts(t *testing.T) {
	w := newWorld(t).backlog("a", "b")
	var addresses [2]string
	for i := range addresses {
		server := httptest.NewServer(http.NotFoundHandler())
		t.Cleanup(server.Close)
		addresses[i] = server.Listener.Addr().String()
	}
	allowed, refused := addresses[0], addresses[1]
	p := w.startWork("for host in "+allowed+" "+refused+"; do no_proxy= NO_PROXY= git ls-remote http://$host/; done; PAUSE", "--network-mode", "allow", "--allow-host", allowed).paused()
	w.reported("a:running b:not-started")
	p.signal(syscall.SIGKILL).wait()
	equal(t, "the status", w.reported("a:failed b:not-started").Status, core.StatusInterrupted)
	contains(t, w.sandcastle("report").done().stdout, "the process died", "contacted  "+allowed, refused+"   # allow it with --allow-host "+refused)
}

func TestTheReportCoversTheWholeNight(t *testing.T) {
	w := newWorld(t).backlog("a", "b", "c", "d")
	w.sh("C x_test.go")
	p := w.startWork(use + `USE cost=0.5; case $T in a) git rm -q x_test.go; C a;; b) echo '<blocked>Why?</blocked>';; c) C go.sum; PAUSE;; esac; DONE`).paused()
	p.signal(syscall.SIGKILL).wait()
	died := w.reported("a:landed+tests-deleted c:failed+lock-file-changed b:blocked d:not-started")
	contains(t, w.sandcastle("ps").done().stderr, "Work "+died.WorkID+" has died")
	contains(t, w.sandcastle("show", died.Tasks[1].RunIDs[0]).done().stdout, "sandcastle work")

	w.retry("b", "C b; DONE")
	equal(t, "the status after a retry", w.reported("a:landed+tests-deleted c:failed+lock-file-changed d:not-started b:landed").Status, core.StatusInterrupted)
	w.work(use+"USE cost=0.25; C $T; DONE").ended(0, "a:landed* b:landed* c:landed d:landed")
	last := w.work("exit 1")
	night := w.reported("a:landed+tests-deleted c:landed+lock-file-changed b:landed d:landed")
	c := night.Tasks[1]
	equal(t, "the night", fmt.Sprintln(night.Status, len(night.Works), len(c.Attempts), *c.Usage.CostUSD), "completed 4 2 0.75\n")
	contains(t, w.sandcastle("report", "--html").done().stdout, `title="c: failed`, `title="c: landed`)
	contains(t, w.sandcastle("report").done().stdout, "4 landed, 2 risky", "$2.00", died.WorkID+" interrupted")

	// A day later, only the latest is tonight's. gc spares that one, for a retry's flags.
	w.sh(`for f in .git/sandcastle/work/*; do case $f in *` + last.WorkID + `*) ;; *) sed 's/"endedAt":"2/"endedAt":"1/' $f > ../old; cp ../old $f;; esac; done`)
	equal(t, "the work before", w.reported("a:landed b:landed c:landed d:landed").PreviousWorkID, night.Works[2].WorkID)
	w.sh(`echo '{"task": {"worker": "one"}}' >> $(ls .git/sandcastle/work/*` + night.Works[2].WorkID + `.jsonl)`)
	contains(t, w.sandcastle("report").done().stdout, "are left out", "is damaged")
	lacks(t, w.sandcastle("gc").done().stdout, "old work")
	contains(t, w.sandcastle("gc", "--older-than", "0").done().stdout, "3 old works")
	w.expect("ls .sandcastle/logs; ls .git/sandcastle/work | grep -c .", last.WorkID+".log\n1")
}

func TestAWholeWorkIsStoppedByItsID(t *testing.T) {
	w := newWorld(t).backlog("a", "b")
	p := w.startWork("C $T; PAUSE").paused()
	id := w.reported("a:running b:not-started").WorkID
	contains(t, w.sandcastle("ps").done().stderr, "sandcastle stop "+id)
	w.sandcastle("logs", id).exited(2, "sandcastle report "+id)
	equal(t, "what stop says", recordAs[core.WorkResult](w, "stop", id[:8]).Status, core.StatusCancelled)
	p.worked().ended(143, "a:failed b:not-started")
	contains(t, w.sandcastle("stop", id).done().stdout, "Cancelled.", "its commits are on sandcastle/task/files-a")
	equal(t, "how often the report gives the cause", strings.Count(w.sandcastle("report").done().stdout, "stopped by"), 1)
	w.work("DONE").ended(0, "a:landed b:no-change")
}

func TestTheMorningLeadsFromATaskToItsRun(t *testing.T) {
	w := newWorld(t)
	w.work("true", "--jobs", "7")
	w.backlog("login").work("C $T; DONE").ended(0, "login:landed")
	night := w.reported("login:landed")
	equal(t, "the works and workers, less those of one that had no task", fmt.Sprint(len(night.Works), night.Jobs), "1 1")
	w.sandcastle("logs", "login").refused("is a task", night.Tasks[0].RunIDs[0])
}
