package tracker

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// standIn is as much of GitHub's GraphQL API as the real gh needs. Issue n is at n-1.
type standIn struct {
	sync.Mutex
	issues   []issue
	comments []string
	// found is what the search finds: it was indexed at the start, and never catches up.
	found []int
	query string
	// down fails what would change something.
	down bool
	// duringList is called between reading the issues and answering with them.
	duringList func()
}

func serveGitHub(t *testing.T, name string, issues []issue) *standIn {
	t.Helper()
	testenv.Program(t, "gh")
	s := &standIn{issues: issues}
	for n := range issues {
		issues[n].Number, issues[n].URL = n+1, fmt.Sprintf("https://github.localhost/o/r/issues/%d", n+1)
		if issues[n].State == "" {
			issues[n].State, issues[n].Labels = "OPEN", []label{{name}}
			s.found = append(s.found, n)
		}
	}
	config, err := os.MkdirTemp("", "gh") // A socket's path must be short.
	must(t, err)
	listener, err := net.Listen("unix", filepath.Join(config, "api"))
	must(t, err)
	server := &http.Server{Handler: s}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close(); _ = os.RemoveAll(config) })
	write(t, filepath.Join(config, "config.yml"), "version: 1\nhttp_unix_socket: "+listener.Addr().String())
	for name, value := range map[string]string{
		"GH_CONFIG_DIR": config, "XDG_CACHE_HOME": config, "TMPDIR": config, "GH_HOST": "github.localhost", "GH_REPO": "o/r",
		"GH_TOKEN": "dummy", "GH_ENTERPRISE_TOKEN": "dummy", "DO_NOT_TRACK": "1", "GH_FORCE_TTY": "1", "CLICOLOR_FORCE": "1",
	} {
		t.Setenv(name, value)
	}
	return s
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query     string
		Variables struct {
			Query, After, EndCursor string
			Number, Limit           int
			Input                   struct{ IssueID, Body string }
		}
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	v, answer := request.Variables, `{"data": {}}`
	asks := func(name string) bool { return strings.Contains(request.Query, name) }
	var then func()
	s.Lock()
	switch {
	case asks("mutation") && s.down:
		answer = `{"errors": [{"message": "Resource not accessible"}]}`
	case asks("addComment"):
		s.comments = append(s.comments, v.Input.Body)
	case asks("closeIssue"):
		n, _ := strconv.Atoi(v.Input.IssueID)
		s.issues[n-1].State = "CLOSED"
	case asks("IssueByNumber") && v.Number > len(s.issues):
		answer = `{"errors": [{"type": "NOT_FOUND", "message": "Could not resolve to an issue or pull request with the number of 99."}]}`
	case asks("IssueByNumber"):
		answer = `{"data": {"repository": {"hasIssuesEnabled": true, "issue": ` + s.node(v.Number-1) + `}}}`
	case asks("IssueSearch"):
		s.query, then, s.duringList = v.Query, s.duringList, nil
		answer = `{"data": {"repository": {"hasIssuesEnabled": true}, "search": ` + s.page(s.found[:min(len(s.found), searchCap)], v.After, v.Limit) + `}}`
	case asks("IssueList"):
		var all []int
		for n, i := range slices.Backward(s.issues) {
			if !i.closed() {
				all = append(all, n)
			}
		}
		answer = `{"data": {"repository": {"hasIssuesEnabled": true, "issues": ` + s.page(all, v.EndCursor, v.Limit) + `}}}`
	}
	s.Unlock()
	if then != nil {
		then()
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, answer)
}

func (s *standIn) node(n int) string {
	i := s.issues[n]
	labels, _ := json.Marshal(i.Labels)
	return fmt.Sprintf(`{"__typename": "Issue", "id": "%d", "number": %[1]d, "title": %q, "body": %q, "url": %q, "state": %q, "labels": {"nodes": %s}}`,
		i.Number, i.Title, i.Body, i.URL, i.State, labels)
}

func (s *standIn) page(all []int, cursor string, limit int) string {
	start, _ := strconv.Atoi(cursor)
	end := min(start+limit, len(all))
	var nodes []string
	for _, n := range all[start:end] {
		nodes = append(nodes, s.node(n))
	}
	return fmt.Sprintf(`{"nodes": [%s], "pageInfo": {"hasNextPage": %t, "endCursor": "%d"}}`, strings.Join(nodes, ","), end < len(all), end)
}

func (s *standIn) with(do func()) {
	s.Lock()
	defer s.Unlock()
	do()
}

func TestGitHubGivesEveryPage(t *testing.T) {
	for _, count := range []int{130, searchCap + 30} {
		const name = `to do, "now"`
		tracker := open(t, Settings{Name: GitHub, Label: name})
		s := serveGitHub(t, name, append(make([]issue, count), issue{State: "OPEN"}))
		var want []string
		for n := range count {
			want = append(want, fmt.Sprintf("%d:ready", n+1))
		}
		expect(t, tracker, strings.Join(want, " "))
		s.with(func() { says(t, s.query, fmt.Sprintf("label:%q", name)) })
	}
}

func TestGitHubDependencies(t *testing.T) {
	tracker := open(t, Settings{Name: GitHub})
	serveGitHub(t, defaultLabel, []issue{
		{State: "CLOSED"}, {State: "OPEN"}, {Body: "Like #2, it depends on #2.\r\nDepends on #1"},
		{Body: "x\r\n- **Blocked by:** #1, and #3\r\n"}, {Body: "depends_on: #2"}, {Body: "Depends on #99"},
	})
	tasks := expect(t, tracker, "3:ready 4:waiting 5:stuck 6:stuck")
	says(t, tasks[2].Reason, `"2", which is open, without the label "sandcastle"`)
	says(t, tasks[3].Reason, `"99", which does not exist`)
}

func TestAnIssueIsClosedOnceAndCanBeReopened(t *testing.T) {
	tracker := open(t, Settings{Name: GitHub})
	s := serveGitHub(t, defaultLabel, make([]issue, 1))
	first := expect(t, tracker, "1:ready")[0]
	must(t, tracker.Record(t.Context(), first, "abc"))
	s.with(func() { s.down = true })
	says(t, tracker.Close(t.Context(), first), "Resource not accessible")
	expect(t, tracker, "1:done")

	s.with(func() {
		s.down = false
		s.duringList = func() {
			if err := tracker.Close(t.Context(), first); err != nil {
				t.Error(err)
			}
		}
	})
	tracker.CloseAgain(t.Context(), expect(t, tracker, "1:done"))
	expect(t, tracker, "")

	s.with(func() { s.issues[0].State = "OPEN" })
	must(t, tracker.Record(t.Context(), first, "stale"))
	must(t, tracker.Close(t.Context(), first))
	second := expect(t, tracker, "1:ready")[0]
	says(t, second.Branch, first.Branch+".2")
	must(t, tracker.Record(t.Context(), second, ""))
	must(t, tracker.Close(t.Context(), second))
	expect(t, tracker, "")
	s.with(func() {
		says(t, s.comments, "[Done by Sandcastle in abc. Closed by Sandcastle: no change was needed.]")
	})
}

func TestTheSameNumberInAnotherRepositoryIsAnotherTask(t *testing.T) {
	tracker := open(t, Settings{Name: GitHub})
	s := serveGitHub(t, defaultLabel, make([]issue, 1))
	must(t, tracker.Record(t.Context(), expect(t, tracker, "1:ready")[0], "abc"))
	s.with(func() { s.issues[0].URL = "https://github.localhost/upstream/r/issues/1" })
	expect(t, tracker, "1:ready")
}
