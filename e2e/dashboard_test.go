package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	script "github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
)

// dashboard is a browser that has signed in to a server.
type dashboard struct {
	*browser
	server *served
}

func (w *world) dashboard() *dashboard {
	w.t.Helper()
	d := &dashboard{newBrowser(w.t), w.serve()}
	d.visit("token="+d.server.token).sees("nav", "Runs")
	return d
}

func (d *dashboard) visit(fragment string) *browser {
	d.t.Helper()
	return d.do(chromedp.Navigate(d.server.url + "/#" + fragment))
}

// whileDown ends the server with a signal, and then starts it again at the same address.
func (d *dashboard) whileDown(signal syscall.Signal, meanwhile func()) {
	d.t.Helper()
	d.server.signal(signal).wait()
	d.sees(".banner", "connection is lost")
	meanwhile()
	d.server = d.server.serve("--listen", strings.TrimPrefix(d.server.url, "http://"))
	d.until("!document.querySelector('.banner').innerText")
}

func TestTheDashboardStartsARunStreamsItAndMergesIt(t *testing.T) {
	w := newWorld(t)
	w.write(configFile, "check = 'echo checking $(ls *.txt)'\n"+obedient)
	w.sh("git add .; git commit -qm config")
	d := w.dashboard()
	d.sees("main", "No runs yet").press("a", "New run").enter("[name=prompt]", use+"echo early; PAUSE; USE cost=0.25; C a.txt; C 'né w.txt'; echo late")
	d.enter("[name=name]", "Two files").focus("[name=strategy]", "").do(chromedp.KeyEvent("K"))
	d.enter("[name=branch]", "no..good").press("button", "Start the run").sees("[role=alert]", "no..good")
	d.value("document.querySelector('[name=branch]').value = ''")
	d.press("button", "Start the run").sees(".transcript", "early\npaused").sees(".heading", "Two files", "running")
	lacks(t, d.value("document.querySelector('.transcript').innerText"), "late")

	d.server.release()
	d.sees(".transcript", "early\npaused\nlate", "Collected 2 commits").sees(".heading", "completed").sees("aside", "$0.25")
	d.press(".tabs a", "Diff").sees("main", "2 files").sees(".file summary", "né w.txt").sees(".line.added[data-after='2']", "+x")
	w.expect("cat a.txt", "a")

	d.press("button", "Merge").press("dialog button", "Merge").sees(".heading", "merged")
	d.press(".tabs a", "Check").sees(".output", "checking a.txt né w.txt")
	w.expect("cat a.txt; git status --porcelain", "a\nx")
	d.do(chromedp.Reload()).sees(".output", "checking").press("nav a", "Runs").sees("tr", "Two files", "merged")
	d.press("td a", "Two files").sees(".notice", "since been merged into main").until("!" + shown("button", "Merge"))
}

func TestTheDashboardFollowsATerminalsRunAcrossALostConnection(t *testing.T) {
	w := newWorld(t)
	d := w.dashboard()
	d.sees("main", "No runs yet")
	run := w.start("[ -e f ] && { echo again; exit; }; C f; echo one; PAUSE; echo two; PAUSE; echo three; PAUSE", "--branch", "from-terminal").paused()
	d.sees("tr", "running").press("td a", "from-terminal").sees(".transcript", "one")

	d.whileDown(syscall.SIGKILL, func() { run.goOn().paused() })
	d.sees(".transcript", "two\npaused")
	d.whileDown(syscall.SIGTERM, func() { run.goOn().paused() })
	d.sees(".transcript", "three\npaused")
	equal(t, "the words", d.value("[...document.querySelectorAll('.words')].map((e) => e.innerText).join('\\n')"), "one\npaused\ntwo\npaused\nthree\npaused")

	d.press("button", "Stop").sees(".heading", "cancelled")
	run.wait().exited(143)
	d.press("button", "Resume").press("dialog button", "Resume").sees(".transcript", "again").sees(".heading", "completed")
	d.press("button", "Discard").press("dialog button", "Cancel").until("!document.querySelector('dialog')")
	w.expect("git log -1 --format=%s from-terminal", "f")
	d.press("button", "Discard").press("dialog button", "Discard").sees(".notice", "git branch NAME").sees(".heading", "discarded")
	w.expect("git branch --list from-terminal", "")

	d.visit("/runs/zzzz").sees("[role=alert]", "no such run")
}

func TestTheDashboardShowsANightAndRetriesATask(t *testing.T) {
	w := newWorld(t).backlog("a", "b", "c")
	w.sh("C x_test.go")
	d := w.dashboard()
	d.press("nav a", "Report").sees("main", "No work yet")
	w.work(`case $T in a) git rm -q x_test.go; git commit -qm rm;; b) C bad;;
		c) case $P in *"The blue one"*) C c;; *) echo '<blocked>Which one?</blocked>';; esac;; esac; DONE`, "--jobs", "2", "--check", "! ls bad")
	d.sees(".heading", "1 landed", "1 check-failed", "1 blocked", "1 risky").sees(".timeline", "Worker 2").until("document.querySelector('.bar i.agent')")
	d.press("td a", "a").sees("article:focus", "tests deleted").sees(".line.deleted", "-x")
	d.press("button", "Answer and retry").sees("dialog", "Which one?").enter("[name=note]", "The blue one").press("dialog button", "Retry")
	d.sees("main", "2 works").sees(".heading", "2 landed").until("document.querySelectorAll('.bar').length === 4")
	d.sees(".bar[title^='c: blocked']", "c").sees(".bar[title^='c: landed']", "c")
	w.expect("git show sandcastle/work:c", "x")
	d.press("nav a", "Tasks").sees("summary", "Title of b")
}

func TestTheDashboardShowsARunningWorksHostsAndStopsIt(t *testing.T) {
	w := newWorld(t).backlog("a")
	var addresses [2]string
	for i := range addresses {
		server := httptest.NewServer(http.NotFoundHandler())
		t.Cleanup(server.Close)
		addresses[i] = server.Listener.Addr().String()
	}
	allowed, refused := addresses[0], addresses[1]
	work := w.startWork("for host in "+allowed+" "+refused+"; do no_proxy= NO_PROXY= git ls-remote http://$host/; done; PAUSE", "--network-mode", "allow", "--allow-host", allowed)
	d := w.dashboard()
	d.press("td a", "task a").sees(".transcript", "Refused "+refused).press(".tabs a", "Hosts").sees("tr", allowed+"\tcontacted", "--allow-host "+refused)
	d.press("nav a", "Report").sees("main", "still running").press("button", "Stop the work").press("dialog button", "Stop").sees(".lead", "took")
	work.wait().exited(143)
}

func TestTheDashboardReadsEachKindOfChange(t *testing.T) {
	w := newWorld(t)
	w.sh(`seq 20 > 'old "name"'; echo x > gone; echo x > tool; git add .; git commit -qm more`)
	o := w.run(`git mv old* 'new name'; git rm -q gone; chmod +x tool; printf '\0' > blob; ln -s a.txt link
		printf -- '++ x\ndiff --git a/x b/x' > 'tab	bed'; git add .; git commit -qm all`, "--branch", "x").done()
	d := w.dashboard()
	d.visit("/runs/"+o.RunID+"/diff").sees("main", "6 files").sees(".line.added", "+diff --git a/x b/x").sees(".line.hunk", "No newline")
	equal(t, "the files", d.value("[...document.querySelectorAll('.file summary')].map((s) => [...s.children].map((e) => e.textContent).join('|')).join('\\n')"), `blob|added, binary
gone|deleted|+0 −1
link|added, symbolic link|+1 −0
old "name" → new name|renamed|+0 −0
tab	bed|added|+2 −0
tool|modified, executable|+0 −0`)
}

// markup runs wherever it is taken for HTML, and is a valid name for a branch.
const markup = "<img/src/onerror=top.ran=1>"

// withoutPolicy leaves it to the page's own code to keep text as text.
func (d *dashboard) withoutPolicy() {
	d.t.Helper()
	_, err := chromedp.Call(d.ctx, page.SetBypassCSP, page.SetBypassCSPParams{Enabled: true})
	must(d.t, err)
	d.do(chromedp.Reload())
}

func TestTheDashboardRunsNothingThatAnAgentWrote(t *testing.T) {
	w := newWorld(t)
	w.serveModel(script.Reply{Words: "Words " + markup + "\u202e", Calls: script.Run(fmt.Sprintf("echo 'Output %s'; echo '%[1]s' > 'f<b>'; git add .; git commit -qm f", markup)).Calls}, finished)
	w.sandcastle("run", "--agent", "builtin", "--network-mode", "none", "--prompt", "Go.", "--branch", "b"+markup).done()
	w.write(".sandcastle/tasks/t.md", "# Title "+markup+"\n")
	w.work("echo '<blocked>Question " + markup + "</blocked>'")
	d := w.dashboard()
	const insert = "document.body.insertAdjacentHTML('beforeend', '" + markup + "')"
	_, err := evaluate[string](d.browser, insert)
	contains(t, fmt.Sprint(err), "TrustedHTML")

	d.withoutPolicy()
	onlyText := func() {
		t.Helper()
		equal(t, "the agent's elements, and what they did", d.value("[document.querySelectorAll('[onerror]').length, top.ran]"), "0,")
	}
	d.sees("td a", "b"+markup)
	onlyText()
	d.press("td a", "b"+markup).sees(".words", "Words "+markup+"\ufffd").press(".tool summary", "bash").sees(".excerpt", "Output "+markup)
	d.press(".tabs a", "Diff").sees(".line", "+"+markup).sees(".file summary", "f<b>").press("button", "Merge").sees("dialog", "b"+markup)
	onlyText()
	d.press("dialog button", "Cancel").press("nav a", "Report").sees("article", "Title "+markup, "Question "+markup)
	onlyText()

	// The control: here the same text does run, if it is put in as HTML.
	d.value(insert)
	d.until("top.ran")
}

func TestTheDashboardSolvesAndShowsImagesThatRunNothing(t *testing.T) {
	const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30" onload="top.ran=1"><script>top.ran=1</script></svg>`
	s := newSolving(newWorld(t)).writes(solution("print("), solution(`import base64
open("dot.gif", "wb").write(base64.b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="))
open("plot.svg", "w").write('`+svg+`')
print("Drawn `+markup+`")`))
	d := s.dashboard()
	d.sees("[role=alert]", "no repository")
	d.withoutPolicy()
	d.press("nav a", "Solve").enter("[name=prompt]", "Draw.").press("button", "Solve").sees(".output", "Drawn "+markup)
	d.press(".trace summary", "critic").sees(".trace", "advice number 1")
	d.until("[...document.querySelectorAll('figure img')].map((img) => img.alt + img.naturalWidth).sort().join() === 'dot.gif1,plot.svg40'")
	equal(t, "what has run", d.value("top.ran"), "undefined")

	// The control: the same image does run as a document.
	d.value("document.body.append(Object.assign(document.createElement('iframe'), {src: URL.createObjectURL(new Blob([" + literal(svg) + "], {type: 'image/svg+xml'}))}))")
	d.until("top.ran")
}

// bigDashboard has 10,000 runs, of which the oldest has said 200,000 lines and added as many.
func (w *world) bigDashboard() (d *dashboard, runID string) {
	runID = w.run("seq -f 'word %g' 200000; seq -f 'line %g' 200000 > big; git add big; git commit -qm big", "--branch", "x", "--name", "The original").done().RunID
	w.copyRuns(10_000)
	return w.dashboard(), runID
}

const toTheBottom = "(scrollTo(0, document.body.scrollHeight), true) && "

func TestTheDashboardDrawsOnlyWhatIsInView(t *testing.T) {
	d, _ := newWorld(t).bigDashboard()
	small := func() {
		t.Helper()
		d.until("document.querySelectorAll('*').length < 3000 && document.body.textContent.length < 500000")
	}
	d.sees("main", "1 to 50").press("button", "Older").sees("main", "51 to 100")
	small()
	d.enter("[type=search]", "original").press("td a", "The original").sees(".transcript", "word 200000")
	small()
	d.value("document.querySelector('.transcript').scrollTo(0, 0)")
	d.sees(".transcript", "word 1\n").sees("button", "Go to the end")
	d.press(".tabs a", "Diff").press(".file summary", "+200000").sees(".line", "+line 1").until(toTheBottom + shown(".line", "+line 200000"))
	small()

	d.do(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile))
	equal(t, "the width on a phone", d.value("document.documentElement.scrollWidth"), "360")
}

func BenchmarkDashboardWithMuchToShow(b *testing.B) {
	d, id := newSerialWorld(b).bigDashboard()
	for _, view := range []struct{ name, address, selector, text string }{
		{"list", "", "td", "copy"}, {"transcript", "runs/" + id, ".transcript", "word 200000"}, {"diff", "runs/" + id + "/diff", "summary", "+200000"},
	} {
		b.Run(view.name, func(b *testing.B) {
			for b.Loop() {
				d.do(chromedp.Navigate("about:blank"))
				d.visit("/"+view.address).sees(view.selector, view.text)
			}
		})
	}
}
