package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/tail"
)

// mcpClient is the SDK's own, which ends the session at anything on stdout but the protocol.
type mcpClient struct {
	*world
	session *mcp.ClientSession
	cmd     *exec.Cmd
	stdin   io.Closer
	stderr  *tail.Buffer
}

type mcpRun struct {
	RunID, Branch, PreservedWorktreePath, LastWords, Error string

	Status      core.Status
	Merge       core.MergeStatus
	CommitCount int
	Check       struct{ Output string }
}

// configureMCP makes the agent a shell that takes its prompt for a script.
func (w *world) configureMCP(more string) *world {
	sandbox := "name = 'native'"
	if w.container != "" {
		sandbox = fmt.Sprintf("name = %q\nimage = %q", w.container, w.image)
	} else if w.far != "" {
		sandbox = fmt.Sprintf("name = 'faraway'\ndir = %q", w.far)
	}
	w.configure(fmt.Sprintf("[network]\nmode = 'none'\n[agent]\nname = 'command'\nrun = %q\n[sandbox]\n%s\n%s", prelude+`eval "$(cat)"`, sandbox, more))
	return w
}

func (w *world) mcp(flags ...string) *mcpClient {
	w.t.Helper()
	c := &mcpClient{world: w, cmd: w.command(w.program(), append([]string{"mcp"}, flags...)...), stderr: tail.New(1 << 20)}
	c.cmd.Stderr, c.cmd.SysProcAttr = c.stderr, &syscall.SysProcAttr{Setpgid: true}
	stdin, err := c.cmd.StdinPipe()
	must(w.t, err)
	stdout, err := c.cmd.StdoutPipe()
	must(w.t, err)
	must(w.t, c.cmd.Start())
	w.t.Cleanup(func() { _ = c.cmd.Wait() })
	c.stdin = stdin
	c.session, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(w.t.Context(), &mcp.IOTransport{Reader: stdout, Writer: stdin}, nil)
	if err != nil {
		w.t.Fatalf("%v\n%s", err, c.stderr)
	}
	w.t.Cleanup(func() { _ = c.session.Close() })
	return c
}

func (c *mcpClient) try(ctx context.Context, tool, arguments string) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return c.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
}

func (c *mcpClient) answer(failed bool, tool, arguments string) string {
	c.t.Helper()
	result, err := c.try(c.t.Context(), tool, arguments)
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", tool, err, c.stderr)
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != failed {
		c.t.Fatalf("%s %.200s: isError is %v: %.2000s", tool, arguments, result.IsError, text)
	}
	return text
}

func (c *mcpClient) call(tool, arguments string) string {
	c.t.Helper()
	return c.answer(false, tool, arguments)
}

func (c *mcpClient) refuses(tool, arguments string, says ...string) {
	c.t.Helper()
	contains(c.t, c.answer(true, tool, arguments), says...)
}

func (c *mcpClient) bash(script string) string {
	c.t.Helper()
	return c.call("bash", fmt.Sprintf(`{"command": %q}`, prelude+script))
}

func (c *mcpClient) about(tool, arguments string) (run mcpRun) {
	c.t.Helper()
	must(c.t, json.Unmarshal([]byte(c.call(tool, arguments)), &run))
	return run
}

func (c *mcpClient) ended(run mcpRun) mcpRun {
	c.t.Helper()
	return c.about("run_status", fmt.Sprintf(`{"run_id": %q, "wait": 80}`, run.RunID))
}

// pausedRun starts a run, and returns once it has come to a PAUSE.
func (c *mcpClient) pausedRun(script string) (run mcpRun, arguments string) {
	c.t.Helper()
	run = c.about("run_start", fmt.Sprintf(`{"prompt": %q}`, script))
	arguments = fmt.Sprintf(`{"run_id": %q}`, run.RunID)
	c.eventually("the run to pause", func() bool { return strings.Contains(c.about("run_status", arguments).LastWords, "paused") })
	return run, arguments
}

func (c *mcpClient) leave() {
	c.t.Helper()
	must(c.t, c.stdin.Close())
	if code := exitCodeOf(c.cmd); code != 0 {
		c.t.Fatalf("exit %d\n%s", code, c.stderr)
	}
}

func (c *mcpClient) kill() {
	c.t.Helper()
	must(c.t, syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL))
}

func (w *world) awaitQuiet() {
	w.t.Helper()
	w.eventually("every process to end", func() bool { return len(w.processes()) == 0 })
}

func TestAnMCPClientWorksInASandboxAndLosesNothing(t *testing.T) {
	t.Parallel()
	for name, choose := range map[string]func(*world) *world{"native": func(w *world) *world { return w }, "docker": (*world).withDocker, "isolated": (*world).withFaraway} {
		t.Run(name, func(t *testing.T) {
			w := choose(newWorld(t)).configureMCP("[profiles.other.env]\nFLAVOUR = 'other'")
			w.write(".git/info/exclude", ".env\n")
			w.write(".sandcastle/.env", "ANTHROPIC_API_KEY="+dummyKey)
			w.env = append(w.env, "HOSTS_OWN=private")
			c := w.mcp("--trust")
			contains(t, c.call("read_file", `{"path": "a.txt"}`), "a")
			lacks(t, c.bash("env"), "private", dummyKey, "FLAVOUR", "SANDCASTLE_BEHIND")
			c.call("write_file", `{"path": "new.txt", "content": "good\n"}`)
			c.call("checkpoint_create", `{"label": "good"}`)
			c.call("edit_file", `{"path": "new.txt", "old_string": "good", "new_string": "bad"}`)
			c.call("checkpoint_restore", `{"checkpoint": "good"}`)
			contains(t, c.call("checkpoint_list", `{}`), `"label":"good"`, "before restoring")
			c.bash("git add new.txt; git commit -qm new")
			c.refuses("sandbox_open", `{"profile": "other"}`, "sandbox_close")
			first := c.about("sandbox_close", `{}`)
			equal(t, "the commits", first.CommitCount, 1)
			w.expect("git show "+first.Branch+":new.txt", "good")

			second := c.about("sandbox_open", `{"profile": "other"}`)
			c.bash("C committed; echo $FLAVOUR > draft")
			c.call("bash", `{"command": "sleep 1000", "run_in_background": true}`)
			c.leave()
			contains(t, c.stderr.String(), second.Branch, "uncommitted edits")
			w.expect("git show "+second.Branch+":committed; cat .sandcastle/worktrees/*/draft; ls", "x\nother\na.txt")
			w.expectNothingRunning()
		})
	}
}

func TestAnMCPClientNamesNothingOfTheHost(t *testing.T) {
	w := newWorld(t).configureMCP("[profiles.bare.sandbox]\nname = 'none'")
	c := w.mcp("--trust")
	listed, err := c.session.ListTools(t.Context(), nil)
	must(t, err)
	var arguments, readOnly []string
	for _, tool := range listed.Tools {
		var schema struct {
			Properties map[string]struct{ Description string }
		}
		text, _ := json.Marshal(tool.InputSchema)
		must(t, json.Unmarshal(text, &schema))
		if tool.Name == "run_start" || strings.HasPrefix(tool.Name, "sandbox_") {
			for name := range schema.Properties {
				arguments = append(arguments, name)
			}
		}
		if tool.Annotations.ReadOnlyHint {
			readOnly = append(readOnly, tool.Name)
		}
		c.refuses(tool.Name, `{"hooks": "touch hooked"}`, "bad arguments", "hooks")
		contains(t, w.read(filepath.Join(mcpDocs, "mcp.md")), "`"+tool.Name+"`")
	}
	equal(t, "what makes a sandbox or a run", strings.Join(slices.Sorted(slices.Values(arguments)), " "), "name no_merge profile profile prompt")
	equal(t, "the tools that only read", strings.Join(readOnly, " "),
		"bash_output checkpoint_list git_diff git_status grep list profile_list read_file run_diff run_list run_status")

	w.configure("[profiles.wide.network]\nmode = 'open'")
	lacks(t, c.call("profile_list", `{}`), "wide")
	c.refuses("sandbox_open", `{"profile": "wide"}`, "wide")
	c.refuses("run_start", `{"prompt": "true", "profile": "wide"}`, "wide")
	c.refuses("run_start", `{"prompt": " "}`, "no prompt")
	c.refuses("run_status", `{"run_id": "../x"}`, "run_list")
	c.refuses("run_status", `{"run_id": "a", "wait": 601}`, "600")
	c.refuses("sandbox_open", `{"profile": "bare"}`, "none")
	c.refuses("run_start", `{"prompt": "true", "profile": "bare"}`, "none")
	c.refuses("sandbox_close", `{}`, "no sandbox")
	equal(t, "the sandboxes and runs so far", c.call("run_list", `{}`), `{"runs":[]}`)

	c.call("sandbox_open", `{}`)
	c.refuses("read_file", fmt.Sprintf(`{"path": %q}`, w.path("../.gitconfig")), "workspace")
	c.refuses("write_file", `{"path": "big", "content": "`+strings.Repeat("x", 17<<20)+`"}`, "16 MiB")
	contains(t, c.bash("echo still here"), "still here")
	c.leave()
	w.expectTidy("main")
}

var mcpDocs, _ = filepath.Abs("../docs")

func TestAnMCPClientCannotTrustForTheUser(t *testing.T) {
	w := newWorld(t).configureMCP("[[hooks.host.on_worktree_ready]]\ncommand = 'echo noise; cat; echo ran >> ~/hooked'")
	c := w.mcp()
	c.refuses("bash", `{"command": "true"}`, "sandcastle trust", "user's decision")
	c.refuses("run_start", `{"prompt": "true"}`, "sandcastle trust")
	equal(t, "whether the hook ran", w.exists("../hooked"), false)
	w.sandcastle("trust", "--yes").done()
	c.bash("true")
	c.leave()
	w.expect("cat ~/hooked", "ran")
}

func TestAnMCPClientHandsWorkToRuns(t *testing.T) {
	w := newWorld(t).configureMCP("[profiles.checked]\ncheck = 'test ! -e bad || { echo found bad; exit 1; }'")
	c := w.mcp("--jobs", "1")
	contains(t, c.call("profile_list", `{}`), `"name":"checked"`, `"strategy":"merge-to-head"`, `"networkMode":"none"`)

	merged := c.ended(c.about("run_start", `{"prompt": "C good; echo all well", "profile": "checked"}`))
	equal(t, "the merge", merged.Merge, core.MergeMerged)
	equal(t, "the words", merged.LastWords, "all well")
	failed := c.ended(c.about("run_start", `{"prompt": "C bad", "profile": "checked"}`))
	equal(t, "the merge", failed.Merge, core.MergeCheckFailed)
	contains(t, failed.Check.Output, "found bad")

	long := c.ended(c.about("run_start", `{"prompt": "seq 20000 | tee long; yes é | head -n 40000 | tr -d '\\n' > wide; git add .; git commit -qm long", "profile": "checked", "no_merge": true}`))
	w.expect("ls", "a.txt\ngood")
	if len(long.LastWords) > 9<<10 || !strings.HasSuffix(long.LastWords, "20000") {
		t.Errorf("the words are not the last few: %d bytes", len(long.LastWords))
	}
	patch, more := "", regexp.MustCompile(`\n\[\d+ more bytes: call again with offset (\d+)\]$`)
	for offset := "0"; offset != ""; {
		page := c.call("run_diff", fmt.Sprintf(`{"run_id": %q, "offset": %s}`, long.RunID, offset))
		equal(t, "whether a page is small", len(page) < 33<<10, true)
		patch, offset = patch+more.ReplaceAllString(page, ""), ""
		if next := more.FindStringSubmatch(page); next != nil {
			offset = next[1]
		}
	}
	equal(t, "whether the pages are the patch", patch == "\"long\" +20000 -0\n\"wide\" +1 -0\n\n"+w.sandcastle("diff", long.RunID).done().stdout, true)

	_, paused := c.pausedRun("C one; echo draft > two; PAUSE")
	contains(t, c.call("run_diff", paused), `"one" +1 -0`, "+draft", "not committed")
	c.refuses("run_start", `{"prompt": "true"}`, "1 runs at once")
	other := w.mcp()
	other.refuses("run_stop", paused, "only the user")
	other.leave()
	stopped := c.about("run_stop", paused)
	equal(t, "the status", stopped.Status, core.StatusCancelled)
	w.expect("git show "+stopped.Branch+":one; cat "+stopped.PreservedWorktreePath+"/two", "x\ndraft")
	equal(t, "the runs listed", strings.Count(c.call("run_list", `{}`), "runId"), 4)
	c.leave()
	w.expectNothingRunning()
}

func TestRunsGoOnHoweverAnMCPClientLeaves(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*mcpClient){"closing": (*mcpClient).leave, "killing": (*mcpClient).kill} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t).configureMCP("")
			c := w.mcp()
			run, _ := c.pausedRun("PAUSE; C late")
			worktree := w.sh("echo $PWD/.sandcastle/worktrees/*")
			box := c.about("sandbox_open", `{}`)
			go c.try(t.Context(), "bash", fmt.Sprintf(`{"command": %q}`, prelude+"C mine; touch .go-on; sleep 1000")) //nolint:errcheck // It is never answered.
			w.eventually("the command", func() bool { return w.sh("ls .sandcastle/worktrees/*/.go-on || true") != "" })
			leave(c)
			w.eventually("the sandbox's commit", func() bool { return w.sh("git log -1 --format=%s "+box.Branch) == "mine" })
			equal(t, "the run", recordAs[core.RunDetails](w, "show", run.RunID).Status, core.StatusRunning)
			w.write(filepath.Join(worktree, ".go-on"), "")
			w.awaitQuiet()
			equal(t, "the run", recordAs[core.RunDetails](w, "show", run.RunID).Status, core.StatusCompleted)
			w.expectTidy("main", box.Branch, run.Branch)
		})
	}
}

func TestSIGTERMStopsTheRunsBehindAnMCPServer(t *testing.T) {
	w := newWorld(t).configureMCP("")
	c := w.mcp()
	run, _ := c.pausedRun("C early; PAUSE")
	c.leave()
	contains(t, c.stderr.String(), "in the background: "+run.RunID)
	for pid, command := range w.processes() {
		if command == w.program()+" mcp " {
			must(t, syscall.Kill(pid, syscall.SIGTERM))
		}
	}
	w.awaitQuiet()
	equal(t, "the run", recordAs[core.RunDetails](w, "show", run.RunID).Status, core.StatusCancelled)
	w.expect("git show "+run.Branch+":early", "x")
}

func TestACancelledMCPCallEndsItsCommand(t *testing.T) {
	w := newWorld(t).configureMCP("")
	c := w.mcp()
	sleep := "sleep " + strconv.FormatInt(time.Now().Unix(), 10)
	sleeping := func() bool { return strings.Contains(fmt.Sprint(w.processes()), ":"+sleep) }
	ctx, cancel := context.WithCancel(t.Context())
	go c.try(ctx, "bash", `{"command": "`+sleep+`"}`) //nolint:errcheck // It is never answered.
	w.eventually("the command", sleeping)
	cancel()
	w.eventually("its end", func() bool { return !sleeping() })
	contains(t, c.bash("echo still here"), "still here")
	c.leave()
}

func TestOutsideARepositoryEachMCPToolSaysSo(t *testing.T) {
	w := newWorld(t)
	c := w.mcp("-C", w.home)
	listed, err := c.session.ListTools(t.Context(), nil)
	must(t, err)
	equal(t, "whether there are tools", len(listed.Tools) > 0, true)
	for _, tool := range listed.Tools {
		c.refuses(tool.Name, "{}", "not in a git repository")
	}
	c.leave()
}

func TestMCPRefusesWithNothingOnStdout(t *testing.T) {
	w := newWorld(t)
	for says, o := range map[string]*outcome{
		"--jobs": w.sandcastle("mcp", "--jobs", "0").refused(),
		"broken": w.launch("not JSON\n", "mcp").wait().exited(1),
	} {
		contains(t, o.stderr, says)
		equal(t, "stdout", o.stdout, "")
	}
}

func TestClaudeCodeCallsAToolOverMCP(t *testing.T) {
	w := newWorld(t).configureMCP("")
	// The scripted model does not search for tools, so they must be offered from the start.
	w.env = append(w.env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "ENABLE_TOOL_SEARCH=false")
	const command = `{"command": "echo hello > hello; git add hello; git commit -qm hello; echo $((6*7))xyzzy"}`
	out := w.runOffline("-key "+dummyKey+" -call mcp__sandcastle__bash -arguments '"+command+"' -expect 42xyzzy",
		"claude mcp add sandcastle -- "+w.program()+" mcp; claude --print --allowedTools=mcp__sandcastle 'Add a greeting.' </dev/null; "+
			// All in the namespace would end with this shell.
			"for i in $(seq 900); do "+w.program()+" ps --json | grep -q running || break; sleep 0.1; done")
	contains(t, out, "Remembered.")
	w.expect("git show $(git branch --list 'sandcastle/mcp/*'):hello; ls", "hello\na.txt")
	equal(t, "the sandbox's end", w.ps("--all")[0].Status, core.StatusCompleted)
}
