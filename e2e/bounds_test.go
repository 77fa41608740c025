package e2e

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func xs(n int) string { return strings.Repeat("x", n) }

// filled brings the text of a file with comments to a size.
func filled(text string, size int) string { return text + "\n#" + xs(size-len(text)-2) }

func printing(n int) string { return fmt.Sprintf("head -c %d /dev/zero | tr -c x x", n) }

// complaint is what a command said, if it did not succeed.
func (o *outcome) complaint() error {
	if o.exit == 0 {
		return nil
	}
	return errors.New(cmp.Or(o.Error, o.stdout+o.stderr))
}

func TestBoundsOfTheProjectsFiles(t *testing.T) {
	w := newWorld(t)
	const script = "run(prompt='true')"
	w.script(script)
	for name, text := range map[string]string{"config.toml": w.read(".sandcastle/config.toml"), ".env": "A=1", "main.star": script, "plugins.lock": "version = 1"} {
		bothsides.Refused(t, 1<<20, func(n int) error {
			w.write(".sandcastle/"+name, filled(text, n))
			return w.pipeline().complaint()
		}, name, "1 MiB", "shorten it")
		w.write(".sandcastle/"+name, text)
	}
}

func TestBoundsOfARunsOptions(t *testing.T) {
	w := newWorld(t)
	number := func(flags ...string) func(int) error {
		return func(n int) error { return w.run("DONE", append(flags, strconv.Itoa(n))...).complaint() }
	}
	text := func(flags ...string) func(int) error {
		return func(n int) error { return w.run("C b.txt", append(flags, xs(n))...).complaint() }
	}
	bothsides.Refused(t, 100_000, number("--max-iterations"), "from 1 to 100000")
	bothsides.Refused(t, 1000, number("--retries"), "from 0 to 1000")
	bothsides.Refused(t, 1000, number("--strategy", "merge-to-head", "--check", "true", "--check-retries"), "from 0 to 1000")
	bothsides.Refused(t, 200, text("--strategy", "merge-to-head", "--name"), "at most 200 bytes")
	bothsides.Refused(t, 240, text("--branch"), "keep to 240 bytes")
	bothsides.Refused(t, 120<<10, func(n int) error { return w.run("true", "--env", "A="+xs(n-1)).complaint() }, "120 KiB", "as a file")
	bothsides.Refused(t, 64, func(n int) error {
		w.configure(fmt.Sprint("check_jobs = ", n))
		return w.run("true").complaint()
	}, "from 1 to 64")
	bothsides.Refused(t, 120<<10, func(n int) error {
		w.configure(fmt.Sprintf("hooks.sandbox.on_sandbox_ready = [{command = '#%s'}]", xs(n-1)))
		return w.run("true").complaint()
	}, "120 KiB", "in a script")
}

func TestBoundsOfProvidersOptions(t *testing.T) {
	w := newWorld(t)
	w.write(".sandcastle/prompt.md", "Do the task.")
	w.write(".sandcastle/Dockerfile", "FROM scratch")
	validate := func(sandbox, option string) error {
		w.write(".sandcastle/config.toml", fmt.Sprintf("%s[sandbox]\nname = %q\n%s", obedient, sandbox, option))
		return w.sandcastle("validate", "--trust").complaint()
	}
	list := func(sandbox, option, format string) func(int) error {
		return func(n int) error {
			entries := make([]string, n)
			for i := range entries {
				entries[i] = fmt.Sprintf(format, i+1)
			}
			return validate(sandbox, option+" = ["+strings.Join(entries, ", ")+"]")
		}
	}
	bothsides.Refused(t, 256, list("docker", "groups", "'%d'"), "the limit is 256", "give fewer")
	bothsides.Refused(t, 16, list("apple", "dns", "'10.0.0.%d'"), "the limit is 16", "give fewer")
	bothsides.Refused(t, 15, list("vercel", "ports", "%d"), "allows 15", "give fewer")
	bothsides.Refused(t, 1<<20, func(n int) error {
		w.write("pod.yaml", filled("apiVersion: v1\nkind: Pod", n))
		return validate("kubernetes", "image = 'a'\npod_template = 'pod.yaml'")
	}, "1048576", "shorten it")
}

func TestBoundsOfAnAgentsPrompt(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "PATH="+w.home+"/bin:/usr/bin:/bin", "OPENAI_API_KEY=dummy", "GEMINI_API_KEY=dummy")
	for agent, limit := range map[string]int{"codex": 1 << 20, "gemini": 8 << 20} {
		w.write("../bin/"+agent, "#!/bin/sh\nwc -c >&2; echo '{\"type\": \"turn.completed\"}'; echo '{\"type\": \"result\"}'")
		bothsides.Refused(t, limit, func(n int) error {
			o := w.launch(xs(n), "run", "--json", "--network-mode", "none", "--agent", agent, "--prompt", "-").wait()
			if o.exit == 0 {
				contains(t, o.stderr, strconv.Itoa(n))
			}
			return o.complaint()
		}, fmt.Sprint(limit>>10, " KiB"), "in a file")
	}
}

func TestBoundsOfAResult(t *testing.T) {
	w := newWorld(t)
	bothsides.Cut(t, 1<<20, func(n int) bool { return strings.HasPrefix(w.run(printing(n)).done().Stdout, "[earlier output cut") })
	bothsides.Cut(t, 3<<10, func(n int) bool { return strings.Contains(w.run(printing(n)+" >&2; exit 1").exited(1).Error, "…") })
	bothsides.Cut(t, 16<<10, func(n int) bool {
		return w.run("C b.txt", "--strategy", "merge-to-head", "--check", printing(n)).done().Check.Output != xs(n)
	})
}

func TestTheBoundOnWarnings(t *testing.T) {
	w := newWorld(t)
	w.write("../p.md", "Do the task.")
	bothsides.Cut(t, 100, func(n int) bool {
		flags := []string{"--prompt-file", "../p.md"}
		for i := range n {
			flags = append(flags, "--arg", fmt.Sprintf("A%d=x", i))
		}
		o := w.run("DONE", flags...).done()
		equal(t, "the warnings that are shown", strings.Count(o.stderr, "is not used"), n)
		return len(o.Warnings) < n
	})
}

func TestTheBoundOnAFirstPromptAtATerminal(t *testing.T) {
	w := newWorld(t)
	w.interactive(`echo "got ${#1} bytes"`, "--network-mode", "none", "--prompt", xs(120<<10)).exits(0).shows("got 122880 bytes")
	w.interactive("true", "--network-mode", "none", "--prompt", xs(120<<10+1)).exits(2).shows("120 KiB", "in a file")
}

func TestTheBoundOnConflicts(t *testing.T) {
	w := newWorld(t)
	const most = 5
	bothsides.Cut(t, most, func(conflicts int) bool {
		p := w.start("date +agent%N > a.txt; git commit -qam agent; PAUSE", "--strategy", "merge-to-head", "--resolve")
		for turn := range most + 1 {
			if p.paused(); turn < conflicts {
				w.sh("date +user%N > a.txt; git commit -qam user")
			}
			p.goOn()
		}
		return p.wait().Merge != core.MergeMerged
	})
}

func TestTheBoundOnLostPlugins(t *testing.T) {
	const most = 2
	t.Parallel()
	bothsides.Cut(t, most, func(losses int) bool {
		w := newSerialWorld(t).backlog("a")
		p := w.startWork("C f; touch waits; PAUSE")
		for turn := range most + 1 {
			var found []string
			w.eventually("the agent to wait", func() bool {
				found, _ = filepath.Glob(w.path(".sandcastle/worktrees/*/waits"))
				return len(found) > 0
			})
			must(t, os.Remove(found[0]))
			if turn == losses {
				p.goOnIn(filepath.Dir(found[0]))
				break
			}
			for pid, commandLine := range w.processes() {
				if strings.HasSuffix(commandLine, "sandcastle-plugin-agents ") {
					must(t, syscall.Kill(pid, syscall.SIGKILL))
				}
			}
		}
		return p.worked().task("a").Outcome != core.OutcomeLanded
	})
}

func TestTheBoundOnChangedRefs(t *testing.T) {
	w := newWorld(t)
	bothsides.Refused(t, 10_000, func(n int) error {
		return w.run(fmt.Sprintf(`seq -f "$(git rev-parse HEAD) refs/tags/t%%g" %d >> "$(git rev-parse --git-dir)/packed-refs"`, n), merge...).complaint()
	}, "the limit is 10000", "delete")
}

func TestTheBoundOnAWait(t *testing.T) {
	w := newWorld(t)
	resetIn := func(wait time.Duration) *process {
		return w.start(fmt.Sprintf(`echo "::sandcastle usage-limit $(($(date +%%s) + %.0f))" >&2; exit 1`, wait.Seconds()))
	}
	const longest = 8 * 24 * time.Hour
	p := resetIn(longest)
	w.eventually("the wait to begin", func() bool { return strings.Contains(p.stderr.String(), "going on at") })
	p.signal(syscall.SIGINT).wait().exited(130)
	resetIn(longest+patience).wait().failed("more than 8 days", "sandcastle resume")
}

func TestBoundsOfAPipeline(t *testing.T) {
	w := newWorld(t)
	w.script(`
if args.get("print"):
    print("x" * int(args["print"]))
for stream in ["", ">&2"] if args.get("exec") else []:
    box = create_sandbox(branch="x")
    result = box.exec("head -c %s /dev/zero %s" % (args["exec"], stream))
    print(result.stderr_cut if stream else result.stdout_cut)
    box.close()`)
	bothsides.Cut(t, 1<<20, func(n int) bool {
		return strings.HasSuffix(w.pipeline("--arg", fmt.Sprint("print=", n)).done().stdout, " [cut]\n")
	})
	bothsides.Cut(t, 16<<20, func(n int) bool {
		printed := w.pipeline("--arg", fmt.Sprint("exec=", n)).done().stdout
		lacks(t, printed, "True\nFalse", "False\nTrue")
		return printed == "True\nTrue\n"
	})
	bothsides.Refused(t, 100, func(n int) error {
		var loads string
		for i := range n - 1 {
			w.write(fmt.Sprintf(".sandcastle/m%d.star", i), "a = 1")
			loads += fmt.Sprintf("load('m%d.star', a%[1]d='a')\n", i)
		}
		w.write(".sandcastle/main.star", loads)
		return w.pipeline().complaint()
	}, "at most 100 files", "join some")
}

func TestBoundsOfASolvesResult(t *testing.T) {
	s := newSolving(newWorld(t))
	for _, more := range []int{0, 1} {
		result := s.writes(solution(fmt.Sprintf("import sys\nsys.stdout.write('x' * %d)\nsys.stderr.write('e' * %d)\nsys.exit(1)", 1<<20+more, 16<<10+more))).solve(1, "--max-retries", "0")
		equal(t, "whether the output is cut", strings.HasPrefix(result.Output, "[earlier output cut]"), more > 0)
		equal(t, "whether standard error is cut", strings.Contains(result.Error, "…e"), more > 0)
		contains(t, result.Output+result.Error, xs(1<<20), strings.Repeat("e", 16<<10))
	}
}

func TestTheBoundOnOutputAsJSON(t *testing.T) {
	w := newWorld(t)
	w.sandcastle("sandbox", "create", "--network-mode", "none", "--name", "box").done()
	defer func() { w.sandcastle("sandbox", "rm", "box").done() }()
	bothsides.Cut(t, 16<<20, func(n int) bool {
		return w.sh(fmt.Sprintf(`%s sandbox exec --json box -- sh -c '%s' | tail -c 99 | grep -c stdoutCut || true`, w.program(), printing(n))) == "1"
	})
}

func TestBoundsOfTheServer(t *testing.T) {
	w := newWorld(t).obeying("")
	w.sandcastle("serve", "--listen", "127.0.0.1:0", "--jobs", "1001").refused("from 1 to 1000")
	w.sandcastle("serve", "--listen", "127.0.0.1:0", "--max-queued", "1001").refused("from 0 to 1000")
	w.env = append(w.env, "SANDCASTLE_TOKEN="+xs(1025))
	w.sandcastle("serve", "--listen", "127.0.0.1:0").refused("1024")
	w.env = append(w.env, "SANDCASTLE_TOKEN="+xs(1024))
	s := w.serve("--jobs", "1000", "--max-queued", "1000")
	defer s.end()
	try := func(request, body string, headers ...string) error {
		response := s.open(request, body, headers...)
		if text := s.readAll(response); response.StatusCode >= http.StatusBadRequest {
			return errors.New(string(text))
		}
		return nil
	}
	const start = `{"prompt": "true"}`
	bothsides.Refused(t, 4<<20, func(n int) error { return try("POST /v1/runs", start+strings.Repeat(" ", n-len(start))) }, "4 MiB", "in the repository")
	bothsides.Refused(t, 255, func(n int) error { return try("POST /v1/runs", start, "Idempotency-Key", xs(n)) }, "255 bytes", "use a UUID")
	bothsides.Refused(t, 10_000, func(n int) error { return try(fmt.Sprint("GET /v1/runs?limit=", n), "") }, "from 1 to 10000")
	// net/http allows up to 8 KiB more, by what it has read ahead.
	must(t, try("GET /health", "", "A", xs(64<<10)))
	response := s.open("GET /health", "", "A", xs(72<<10))
	defer response.Body.Close()
	equal(t, "the status", response.StatusCode, http.StatusRequestHeaderFieldsTooLarge)
}

func TestBoundsOfTheBridge(t *testing.T) {
	_, c := newSession(t)
	try := func(method, fields string) error {
		if answer := c.call(method, fields); answer.Result == nil {
			return errors.New(answer.Error.Message)
		}
		return nil
	}
	bothsides.Cut(t, 30*24*60*60, func(n int) bool {
		return !strings.Contains(c.ok("session.create", fmt.Sprint(`"lifetimeSeconds": `, n)), strconv.Itoa(n))
	})
	port := 0
	bothsides.Refused(t, 16, func(n int) (err error) {
		for ; port < n && err == nil; port++ {
			err = try("port.expose", fmt.Sprint(inS, `"port": `, 4000+port))
		}
		return err
	}, "16 exposed ports", "tunnel.dial")
	bothsides.Cut(t, 10_000, func(n int) bool {
		c.events = nil
		c.sh(fmt.Sprintf("seq -f %d-%%g %[1]d | xargs touch", n), `, "watch": true`)
		return strings.Count(c.changes(), "file ") < n
	})
	bothsides.Refused(t, 24<<20, func(n int) error {
		const request = `{"id": 0, "method": "host.status"}`
		_ = c.conn.Write(t.Context(), websocket.MessageText, []byte(request+strings.Repeat(" ", n-len(request)))) // The read tells.
		for {
			if _, message, err := c.conn.Read(t.Context()); err != nil || bytes.HasPrefix(message, []byte(`{"id":0`)) {
				return err
			}
		}
	}, "24 MiB", "in parts")
}

func TestBoundsOfMCP(t *testing.T) {
	c := newWorld(t).configureMCP("").mcp()
	defer c.leave()
	var run mcpRun
	start := func(script string) {
		run = c.ended(c.about("run_start", fmt.Sprintf(`{"prompt": %q}`, script)))
	}
	bothsides.Cut(t, 8<<10, func(n int) bool {
		start(printing(n-1) + "; echo")
		return strings.HasPrefix(run.LastWords, "…")
	})
	c.call("run_status", fmt.Sprintf(`{"run_id": %q, "wait": 600}`, run.RunID))
	c.refuses("run_status", fmt.Sprintf(`{"run_id": %q, "wait": 601}`, run.RunID), "from 0 to 600 seconds")
	bothsides.Cut(t, 100, func(n int) bool {
		start(fmt.Sprintf("seq -f %d-%%g %[1]d | xargs touch; git add .; git commit -qm many", n))
		return strings.Contains(c.call("run_diff", fmt.Sprintf(`{"run_id": %q}`, run.RunID)), "1 more")
	})
}

func TestBoundsOfMCPsJobsAndPages(t *testing.T) {
	w := newWorld(t).configureMCP("")
	w.sandcastle("mcp", "--jobs", "1001").refused("from 1 to 1000")
	c := w.mcp("--jobs", "1000")
	defer c.leave()
	made := 0
	bothsides.Cut(t, 20, func(n int) bool {
		for ; made < n; made++ {
			c.ended(c.about("run_start", `{"prompt": "true"}`))
		}
		listed := c.call("run_list", `{}`)
		equal(t, "the runs in a page", strings.Count(listed, "runId"), 20)
		return strings.Contains(listed, `"next"`)
	})
}
