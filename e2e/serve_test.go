package e2e

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/diff"
	workreport "github.com/sandcastle-go/sandcastle/core/report"
)

const configFile = ".sandcastle/config.toml"

type runPage struct {
	Runs []core.RunRecord
	Next string
}

func (w *world) obeying(more string) *world {
	w.write(configFile, obedient+more)
	w.sh("git add .; git commit -qm config")
	return w
}

// release ends the PAUSE of the only agent that is at work.
func (s *served) release() {
	dirs, _ := filepath.Glob(s.path(".sandcastle/worktrees/[^.]*"))
	s.goOnIn(dirs[0])
}

func TestServeTakesARunFromStartToMerge(t *testing.T) {
	s := newWorld(t).obeying("[profiles.careful]\ncheck = 'true'\n").serve()
	equal(t, "the health", fmt.Sprint(call[map[string]string](s, 200, "GET /health", "", "Authorization", "")), "map[status:ok]")
	equal(t, "the repository", call[struct{ Repository string }](s, 200, "GET /v1/server", "").Repository, "repo")
	equal(t, "the profiles", fmt.Sprint(call[struct {
		Profiles []struct{ Name, Strategy string }
	}](s, 200, "GET /v1/profiles", "")), "{[{ branch} {careful merge-to-head}]}")
	list := s.listen("GET /v1/changes", "")
	list.until("event: ready")

	id := s.begin(`C f; PAUSE; printf 'event: done\r\n\n'`, `"name": "first"`)
	run := "/v1/runs/" + id
	all := s.listen("GET "+run+"/events", "")
	paused := all.until(`"kind":"text"`, "paused")
	list.until(id, `"status":"running"`, `"name":"first"`)
	s.refuses(422, "POST "+run+"/merge", "", "is running")
	s.refuses(422, "POST "+run+"/discard", "", "is running")
	s.listen("GET "+run+"/events?follow=false", "").until("event: done\n", `"status":"running"`)
	rest, seen := s.listen("GET "+run+"/events", "", "Last-Event-ID", paused.id), len(all.heard)
	s.release()
	all.until("event: done\n", `"status":"completed"`)
	rest.until("event: done\n")
	equal(t, "the resumed stream", fmt.Sprint(rest.heard), fmt.Sprint(all.heard[seen:]))
	list.until(id, `"status":"completed"`)
	s.refuses(422, "GET "+run+"/events", "", "no event ends", "Last-Event-ID", "3")
	s.refuses(400, "GET "+run+"/events", "", "Last-Event-ID", "Last-Event-ID", "x")
	s.refuses(404, "GET /v1/runs/none/events", "", "no such run")

	equal(t, "the file", call[core.RunDiff](s, 200, "GET "+run+"/diff", "").Files[0], diff.File{Path: "f", Status: "added", Added: 1})
	patch := s.open("GET "+run+"/patch", "") //nolint:bodyclose // readAll does.
	s.conforms(patch, "", nil)
	contains(t, string(s.readAll(patch)), "+++ b/f", "+x")
	s.refuses(404, "GET /v1/runs/none/patch", "", "no such run")

	s.expect("ls", "a.txt")
	merge := s.ended(call[core.RunDetails](s, 202, "POST "+run+"/merge", `{"profile": "careful"}`).RunID)
	equal(t, "the merge", fmt.Sprint(merge.Kind, " ", merge.Merge, " ", merge.Result.Check.Passed), "merge merged true")
	s.expect("cat f", "x")
	equal(t, "whether the first run has been merged", call[core.RunDetails](s, 200, "GET "+run, "").MergedSince, true)
	s.refuses(422, "POST "+run+"/merge", "", "main has its commits already")

	page := call[runPage](s, 200, "GET /v1/runs?limit=1", "")
	last := call[runPage](s, 200, "GET /v1/runs?limit=1&before="+page.Next, "")
	equal(t, "the pages", page.Runs[0].RunID+last.Runs[0].RunID+last.Next, merge.RunID+id)
	equal(t, "the open runs", len(call[runPage](s, 200, "GET /v1/runs?open=true", "").Runs), 0)
	s.refuses(400, "GET /v1/runs?limit=0", "", "from 1 to")
	s.end()
	list.until("event: error", "shutting down")
}

func TestServeFollowsStopsAndResumesATerminalsRun(t *testing.T) {
	s := newWorld(t).serve()
	terminal := s.start("test -e f || { C f; PAUSE; }; C g", "--branch", "x").paused()
	run := "/v1/runs/" + call[runPage](s, 200, "GET /v1/runs?open=true", "").Runs[0].RunID
	events := s.listen("GET "+run+"/events", "")
	events.until("paused")
	stopped := call[core.RunDetails](s, 200, "POST "+run+"/stop", "")
	equal(t, "the stopped run", fmt.Sprint(stopped.Status, " ", stopped.Resumable), "cancelled true")
	events.until("event: done", "cancelled")
	terminal.wait()

	call[core.RunDetails](s, 202, "POST "+run+"/resume", "")
	equal(t, "the commits", s.ended(stopped.RunID).CommitCount, 2)
	s.refuses(422, "POST "+run+"/resume", "", "came to its end")
	contains(t, fmt.Sprint(call[core.Cleanup](s, 200, "POST "+run+"/discard", "").Removed), "branch x")
	s.refuses(422, "POST "+run+"/merge", "", "discarded")
	s.end()
	s.expectTidy("main")
}

func TestServeMergesNothingPastItsCheckOrItsHold(t *testing.T) {
	s := newWorld(t).serve()
	failed := s.run("C f", "--check", "false").unmerged(core.MergeCheckFailed)
	again := s.ended(call[core.RunDetails](s, 202, "POST /v1/runs/"+failed.RunID+"/merge", "").RunID)
	equal(t, "the merge", again.Merge, core.MergeCheckFailed)

	id := s.run("C .sandcastle/prompt.md", merge...).unmerged(core.MergeHeld).RunID
	held := "POST /v1/runs/" + id + "/merge"
	s.refuses(422, held, "", "allowProtected")
	contains(t, s.sandcastle("show", id).done().stdout, "sandcastle merge", "sandcastle discard")
	equal(t, "the merge", s.ended(call[core.RunDetails](s, 202, held, `{"allowProtected": true}`).RunID).Merge, core.MergeMerged)
	shown := s.sandcastle("show", id).done().stdout
	contains(t, shown, "merged into main")
	lacks(t, shown, "sandcastle merge", "sandcastle discard")
}

func TestServeLetsAClientNameNothingOfTheHost(t *testing.T) {
	w := newWorld(t)
	w.write(configFile, "max_tokens = 10\n"+obedient)
	s := w.serve()
	for _, field := range strings.Fields(`hooks mounts copy dir env secrets promptFile outputSchema args agent model sandbox sandboxOptions
		reference networkMode allowHosts keyBroker check protected resumeSession trust notify`) {
		for _, request := range []string{"/run", "/v1/runs", "/v1/runs/x/resume", "/v1/runs/x/merge", "/v1/runs/x/stop", "/v1/runs/x/discard", "/v1/tasks/x/retry"} {
			s.refuses(400, "POST "+request, fmt.Sprintf(`{%q: "x"}`, field), "there is no field")
		}
	}
	s.refuses(400, "POST /v1/runs", `{}`, "there is no prompt")
	s.refuses(400, "POST /v1/runs", `{"prompt": "x", "strategy": "head"}`, "branch or merge-to-head")
	s.refuses(400, "POST /v1/runs", `{"prompt": "x", "maxTokens": 0}`, "above zero")
	s.refuses(422, "POST /v1/runs", `{"prompt": "x", "maxTokens": 11}`, "limit of 10")
	s.refuses(422, "POST /v1/runs", `{"prompt": "x", "profile": "other"}`, "unknown profile")
	equal(t, "the runs", len(call[runPage](s, 200, "GET /v1/runs", "").Runs), 0)
}

func TestServeKeepsAClientOutOfTheUsersFolder(t *testing.T) {
	s := newWorld(t).obeying("").serve()
	s.refuses(422, "POST /v1/runs", `{"prompt": "C f", "branch": "main"}`, "checked out")
	s.refuses(422, "POST /v1/runs", `{"prompt": "C f", "branch": "../x"}`, "branch")
	ran := s.ended(s.begin("echo '!`pwd` {{X}}' > f; C f", `"branch": "<b>"`))
	s.expect("git show '<b>:f'; ls", "!`pwd` {{X}}\nx\na.txt")
	equal(t, "the branch", ran.Result.Branch, "<b>")
}

func TestServeSettlesTrustWhenItStarts(t *testing.T) {
	w := newWorld(t)
	w.write("hook.sh", `echo "first$SANDCASTLE_TOKEN" >> ~/hooked`)
	w.obeying("[[hooks.host.on_worktree_ready]]\ncommand = 'sh hook.sh'\n")
	w.env = append(w.env, "SANDCASTLE_TOKEN=a-token-of-my-own-choice")
	w.sandcastle("serve", "--listen", "127.0.0.1:0").refused("run on the host", "sandcastle trust")

	s := w.serve("--trust")
	w.write(configFile, obedient+"[[hooks.host.on_worktree_ready]]\ncommand = 'echo second >> ~/hooked'\n")
	equal(t, "the status", s.ended(s.begin("true")).Status, core.StatusCompleted)
	w.write("hook.sh", "echo third >> ~/hooked")
	w.sh("git commit -qm changed hook.sh")
	s.refuses(422, "POST /v1/runs", `{"prompt": "true"}`, "run on the host")
	w.expect("cat ~/hooked", "first")
	s.end()
}

func TestServeStartsOneRunForOneKey(t *testing.T) {
	w := newWorld(t).obeying("")
	s, key := w.serve(), []string{"Idempotency-Key", "one"}
	s.refuses(422, "POST /v1/runs", `{"prompt": "true", "branch": "main"}`, "checked out", key...)
	ids := make([]string, 5)
	var clients sync.WaitGroup
	for i := range ids {
		clients.Go(func() { ids[i] = call[core.RunDetails](s, 202, "POST /v1/runs", `{"prompt": "true"}`, key...).RunID })
	}
	clients.Wait()
	s.refuses(409, "POST /v1/runs", `{"prompt": "false"}`, "another request", key...)
	s.end()

	s = w.serve()
	ids = append(ids, call[core.RunDetails](s, 202, "POST /v1/runs", `{ "prompt":"true" }`, key...).RunID)
	equal(t, "the ids", len(slices.Compact(ids)), 1)
	equal(t, "the runs", len(call[runPage](s, 200, "GET /v1/runs", "").Runs), 1)
}

func TestServeDrains(t *testing.T) {
	w := newWorld(t).obeying("")
	s := w.serve("--jobs", "1", "--max-queued", "0", "--drain-timeout", "1h")
	events := s.listen("GET /v1/runs/"+s.begin("PAUSE; C f", `"strategy": "merge-to-head"`)+"/events", "")
	events.until(`"kind":"text"`, "paused")
	s.refuses(429, "POST /v1/runs", `{"prompt": "true"}`, "--jobs")
	s.signal(syscall.SIGTERM)
	w.eventually("the server to drain", func() bool { return strings.Contains(s.stderr.String(), "Shutting down") })
	s.release()
	events.until("event: done", `"merge":"merged"`)
	s.wait().done()
	w.expectTidy("main")

	s = w.serve()
	id := s.begin("test -e g || { C g; PAUSE; }; C h; exit", `"strategy": "merge-to-head"`)
	events = s.listen("GET /v1/runs/"+id+"/events", "")
	events.until(`"kind":"text"`, "paused")
	s.end()
	events.until(`"kind":"end"`, "shutting down")
	events.until("event: done", "cancelled")
	w.expectNothingRunning()
	s = w.serve()
	call[core.RunDetails](s, 202, "POST /v1/runs/"+id+"/resume", "")
	equal(t, "the merge", s.ended(id).Merge, core.MergeMerged)
	w.expect("cat g h", "x\nx")
}

func TestServeEndsRunsBesideAStalledClient(t *testing.T) {
	s := newWorld(t).obeying("").serve()
	id := s.begin(`PAUSE; yes "$(printf %01000d 0)" | head -n 12000`)
	stalled := s.listen("GET /v1/runs/"+id+"/events", "")
	stalled.until(`"kind":"text"`, "paused")
	s.release()
	s.eventually("the run to end", func() bool { return len(call[runPage](s, 200, "GET /v1/runs?open=true", "").Runs) == 0 })
	zeros := 0
	for e, more := stalled.next(); more; e, more = stalled.next() {
		var said core.LoggedEvent
		must(t, json.Unmarshal([]byte(e.data), &said))
		if said.Kind == "text" {
			zeros += strings.Count(said.Text, "0")
		}
	}
	equal(t, "what the client got in the end", zeros, 12000*1000)
}

func TestServeReportsAndRetriesATask(t *testing.T) {
	s := newWorld(t).backlog("one").serve()
	s.refuses(404, "GET /v1/reports/latest", "", "no record")
	s.work(`case $P in *"use g"*) C g;; *"hold on"*) PAUSE;; *) exit 1;; esac`, "--into", "night", "--retries", "0").ended(1, "one:failed")
	equal(t, "the task", call[struct{ Tasks []core.Task }](s, 200, "GET /v1/tasks", "").Tasks[0].Title, "Title of one")
	equal(t, "the outcome", call[workreport.Report](s, 200, "GET /v1/reports/latest", "").Tasks[0].Outcome, core.OutcomeFailed)

	s.refuses(422, "POST /v1/tasks/other/retry", "", "other")
	read := call[workreport.Report](s, 202, "POST /v1/tasks/one/retry", `{"note": "hold on"}`)
	equal(t, "the stopped retry", call[workreport.Report](s, 200, "POST /v1/works/"+read.WorkID+"/stop", "").Status, core.StatusCancelled)
	equal(t, "the latest", call[workreport.Report](s, 200, "POST /v1/works/latest/stop", "").WorkID, read.WorkID)
	read = call[workreport.Report](s, 202, "POST /v1/tasks/one/retry", `{"note": "use g"}`)
	s.eventually("the retry to end", func() bool {
		read = call[workreport.Report](s, 200, "GET /v1/reports/"+read.WorkID+"?diffs=true", "")
		return read.Status != core.StatusRunning
	})
	equal(t, "the outcome", read.Tasks[0].Outcome, core.OutcomeLanded)
	contains(t, read.Tasks[0].Change.Files[0].Diff, "+x")
	s.expect("git show night:g", "x")
}

func TestServeSolvesOverTLSOutsideARepository(t *testing.T) {
	w := newSolving(newWorld(t))
	// This server only lends its certificate, and a client that trusts it.
	lender := httptest.NewUnstartedServer(http.NotFoundHandler())
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	w.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	w.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	s := w.serveTo(lender.Client(), "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	contains(t, s.url, "https://")
	s.refuses(409, "GET /v1/runs", "", "no repository")
	s.refuses(422, "POST /run", `{"prompt": "`+strings.Repeat("x", 200<<10)+`"}`, "100 KiB", "Accept", "text/event-stream")

	w.writes(solution("1/0"), solution("open('/tmp/a.svg', 'w').write('<svg xmlns=\"http://www.w3.org/2000/svg\"/>'); print(42)"))
	result := call[core.SolveResult](s, 200, "POST /run", `{"prompt": "Do the task."}`)
	equal(t, "the result", fmt.Sprintf("%v %d %q %d", result.Success, result.RetriesUsed, result.Output, len(result.Files)), `true 1 "42\n" 1`)
	steps := s.listen("POST /run", `{"prompt": "Do the task."}`)
	steps.until("event: step-start", "coder")
	steps.until("event: step\n", `"output":"42`)
	steps.until("event: result", `"success":true`)
	s.end()
}

func TestServeRefusesBadFlags(t *testing.T) {
	s := newWorld(t).serve()
	for says, flags := range map[string][]string{
		"choose another address": {"--listen", strings.TrimPrefix(s.url, "http://")},
		"a host and a port":      {"--listen", "7373"},
		"give both":              {"--tls-cert", "a.txt"},
		"in PEM":                 {"--tls-cert", "a.txt", "--tls-key", "a.txt"},
		"--jobs must be":         {"--jobs", "0"},
		"is no origin":           {"--accept-origin", "*"},
	} {
		s.sandcastle(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...).refused(says)
	}
}
