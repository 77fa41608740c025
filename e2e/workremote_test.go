package e2e

import (
	"strings"
	"testing"
)

// fakeGH keeps its issues and pull requests as files in ~/gh.
const fakeGH = `#!/bin/sh
cd ~/gh
option() { name=$1; shift; while [ $# -gt 0 ] && [ "$1" != "$name" ]; do shift; done; echo "${2:-}"; }
head=$(option --head "$@"); pr=pr-${head##*/}
case "$1 $2" in
'issue list') echo "[$(ls open | sort -n | head -n "$(option --limit "$@")" | sed 's,^,open/,' | xargs -r cat | paste -sd,)]";;
'issue view') echo '{"state": "CLOSED"}';;
'issue close') rm "open/$3"; echo "$3" >> closed;;
'pr list') if [ -e "$pr" ]; then echo "[{\"url\": \"https://example.com/$pr\", \"state\": \"OPEN\"}]"; else echo '[]'; fi;;
'pr create') echo "$(option --base "$@") $(option --body "$@" | head -n 1)" >> "$pr"; echo "https://example.com/$pr";;
*) exit 1;;
esac
`

// withIssues gives the repository a bare origin, and a GitHub with so many issues.
func (w *world) withIssues(n string) *world {
	w.write("../bin/gh", fakeGH)
	for i, entry := range w.env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			w.env[i] = "PATH=" + w.path("../bin") + ":" + path
		}
	}
	w.sh(`mkdir -p ../gh/open; touch ../gh/closed; git clone -q --bare . ../origin; git remote add origin ../origin
		for n in $(seq ` + n + `); do echo "{\"number\": $n, \"title\": \"Issue $n\", \"body\": \"\", \"url\": \"https://example.com/$n\"}" > ../gh/open/$n; done`)
	return w
}

func TestABranchThatIsAlreadyAheadLandsAndCloses(t *testing.T) {
	w := newWorld(t).withIssues("1")
	w.sh("git switch -qc sandcastle/task/github-1; C f; git switch -q main")
	w.work("DONE", "--tracker", "github").ended(0, "1:landed")
	w.expect("cat ../gh/closed; git show sandcastle/work:f", "1\nx")
}

func TestATaskIsClosedOnlyOnceItIsPushed(t *testing.T) {
	w := newWorld(t).withIssues("2")
	w.write("../origin/hooks/pre-receive", "#!/bin/sh\necho no entry; exit 1")
	o := w.work("C $T", "--tracker", "github", "--push").ended(1, "1:failed 2:failed")
	for _, task := range o.Tasks {
		contains(t, task.Reason, "sandcastle/work was not pushed to origin", "no entry")
	}
	w.expect("cat ../gh/closed; rm ../origin/hooks/pre-receive", "")
	w.work("exit 1", "--tracker", "github", "--push").ended(0, "1:landed* 2:landed*")
	w.expect("cat ../gh/closed; cd ../origin; "+landedTasks, "1\n2\n1 2")
}

func TestALongBacklogIsSeenWhole(t *testing.T) {
	o := newWorld(t).withIssues("130").work("exit 1", "--tracker", "github", "--dry-run")
	o.done()
	equal(t, "the number of tasks", len(o.Tasks), 130)
}

func TestEachTaskGetsOnePullRequest(t *testing.T) {
	w := newWorld(t).withIssues("3")
	w.sh(`sed -i 's/"body": ""/"body": "Depends on #1"/' ../gh/open/3`)
	flags := []string{"--tracker", "github", "--pr", "--jobs", "2"}
	o := w.work("C $T", flags...).ended(0, "1:landed 2:landed 3:landed")
	equal(t, "the pull request", o.task("2").PullRequestURL, "https://example.com/pr-github-2")
	w.expect("for n in 1 2 3; do git -C ../origin diff --name-only main sandcastle/pr/github-$n | xargs; done", "1\n2\n1 3")
	w.work("exit 1", flags...).ended(0, "1:landed* 2:landed* 3:landed*")
	w.expect("cat ../gh/closed ../gh/pr-*", "main Closes https://example.com/1\nmain Closes https://example.com/2\nsandcastle/pr/github-1 Closes https://example.com/3")

	w.sh("git -C ../origin branch -f main sandcastle/pr/github-2")
	w.work("exit 1", flags...).ended(0, "1:landed* 2:landed* 3:landed*")
	w.expect("cat ../gh/closed; git rev-list --count main", "2\n1")
}

func TestARestartAfterAUsageLimitDoesNotStartOver(t *testing.T) {
	w := newWorld(t).withIssues("3")
	const limited = `if [ $T = 2 ]; then C half; echo "::sandcastle usage-limit $(($(date +%s) + 7200))" >&2; exit 75; fi; C $T`
	w.work(limited, "--tracker", "github", "--timeout", "1h").ended(1, "1:landed 2:failed 3:not-started")
	w.work(`[ $T = 3 ] || test -f half || exit 1; C $T`, "--tracker", "github").ended(0, "2:landed 3:landed")
	w.expect("git log --no-merges --format=%s main..sandcastle/work | sort | xargs; xargs < ../gh/closed", "1 2 3 half\n1 2 3")
}

func TestATaskHasTheHostsOfAllItsRuns(t *testing.T) {
	w := newWorld(t).backlog("a")
	allowed, refused := greeter(t, proxied), greeter(t, proxied)
	visit := "git ls-remote " + allowed.URL + "; git ls-remote " + refused.URL + "; "
	o := w.work(visit+"C $T", append(allowing(allowed.address), "--review-agent-opt", "run="+visit+`echo '<review>{"approved": false}</review>'`)...).ended(3, "a:rejected")
	hosts := o.task("a").Hosts
	if len(hosts) != 2 || hosts[0].Refused == hosts[1].Refused || hosts[0].Count < 2 || hosts[1].Count < 2 {
		t.Errorf("the hosts are %+v", hosts)
	}
	contains(t, o.stderr, "it was refused "+refused.address)
	equal(t, "the visits to the refused host", refused.visits.Load(), 0)
}
