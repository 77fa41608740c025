package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

// solving is a user in a folder that is no repository, with a scripted model and a package index.
type solving struct {
	*world
	downloads atomic.Int32

	mu      sync.Mutex
	scripts []string
	prompts []string
}

func newSolving(w *world) *solving {
	s, python := &solving{world: w}, testenv.Setting(w.t, "SANDCASTLE_TEST_PYTHON", "Python with matplotlib: scripts/engines/python")
	model, index := httptest.NewServer(&scriptedmodel.Dialogue{Key: "the-models-key", Reply: s.reply}), httptest.NewServer(http.HandlerFunc(s.serveIndex))
	w.t.Cleanup(model.Close)
	w.t.Cleanup(index.Close)
	w.sh("rm -rf .git a.txt")
	w.env = append(w.env, "LLM_BASE_URL="+model.URL+"/v1", "LLM_MODEL=scripted", "LLM_API_KEY=the-models-key", "PIP_INDEX_URL="+index.URL+"/simple/")
	if w.container == "" {
		w.env = append(w.env, "PATH="+python+"/bin:/usr/bin:/bin")
	} else {
		w.env = append(w.env, "SANDBOX_IMAGE="+w.image)
		w.sandbox = []string{"--sandbox", w.container, "--env", "PATH=" + python + "/bin:/usr/bin:/bin",
			"--sandbox-opt", fmt.Sprintf(`mounts=[{"host":%q,"sandbox":%[1]q,"readonly":true}]`, python)}
	}
	return s
}

func solution(script string, requirements ...string) string {
	text, _ := json.Marshal(struct {
		Script       string   `json:"script"`
		Requirements []string `json:"requirements,omitempty"`
	}{script, requirements})
	return "<solution>" + string(text) + "</solution>"
}

func (s *solving) reply(request scriptedmodel.Request) scriptedmodel.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	prompt := request.Last().Words
	if s.prompts = append(s.prompts, prompt); len(request.Tools) > 0 {
		s.t.Errorf("the model was offered %v", request.Tools)
	}
	if strings.HasPrefix(prompt, "You are the critic") {
		return scriptedmodel.Say(fmt.Sprintf(`<critique>{"advice": "advice number %d"}</critique>`, len(s.prompts)/2))
	}
	script := s.scripts[0]
	if len(s.scripts) > 1 {
		s.scripts = s.scripts[1:]
	}
	return scriptedmodel.Say(script)
}

// serveIndex has one package, as a wheel.
func (s *solving) serveIndex(w http.ResponseWriter, r *http.Request) {
	const wheel, info = "/greeting-1.0-py3-none-any.whl", "greeting-1.0.dist-info/"
	switch r.URL.Path {
	case "/simple/greeting/":
		fmt.Fprintf(w, `<!DOCTYPE html><a href=%q>%s</a>`, wheel, wheel[1:])
	case wheel:
		s.downloads.Add(1)
		archive := zip.NewWriter(w)
		defer archive.Close()
		for name, content := range map[string]string{
			"greeting.py":     "text = 'hello from the index'\n",
			info + "METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
			info + "WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			info + "RECORD":   "",
		} {
			file, _ := archive.Create(name)
			_, _ = io.WriteString(file, content)
		}
	default:
		http.NotFound(w, r)
	}
}

// writes has the coder answer with each in turn, and then with the last.
func (s *solving) writes(solutions ...string) *solving {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts, s.prompts = solutions, nil
	return s
}

func (s *solving) start(flags ...string) *process {
	return s.launch("", slices.Concat([]string{"solve", "Do the task."}, s.sandbox, flags)...)
}

func (s *solving) solve(exit int, flags ...string) (result core.SolveResult) {
	s.t.Helper()
	o := s.start(append(flags, "--json")...).wait().exited(exit)
	must(s.t, json.Unmarshal([]byte(o.stdout), &result))
	equal(s.t, "the success", result.Success, exit == 0)
	if len(result.Trace) == 0 {
		s.t.Fatal("no step was taken:", result.Error)
	}
	s.expect("ls ../.cache/sandcastle/scratch-1", "")
	return result
}

func stepsOf(result core.SolveResult) string {
	var steps []string
	for _, step := range result.Trace {
		steps = append(steps, strings.TrimSuffix(fmt.Sprintf("%s:%s", step.Kind, step.Failure), ":"))
	}
	return strings.Join(steps, " ")
}

// inEachSolving takes native, docker and podman.
func inEachSolving(t *testing.T, sandboxes []string, test func(*testing.T, *solving)) {
	t.Parallel()
	for _, sandbox := range sandboxes {
		t.Run(sandbox, func(t *testing.T) {
			w := newWorld(t)
			switch sandbox {
			case "docker":
				w.withDocker()
			case "podman":
				w.withPodman("SANDCASTLE_TEST_PODMAN_ENV")
			}
			test(t, newSolving(w))
		})
	}
}

func TestSolveRecoversFromASyntaxErrorAndAMissingPackage(t *testing.T) {
	inEachSolving(t, []string{"native", "docker"}, func(t *testing.T, s *solving) {
		const greet = `import greeting, os
print(greeting.text, os.access(greeting.__file__, os.W_OK), [name for name in os.environ if name.startswith(("PIP_", "LLM_"))])`
		result := s.writes(solution("print("), solution(greet), solution(greet, "greeting")).solve(0, "--env", "LLM_API_KEY")
		equal(t, "the steps", stepsOf(result), "coder run:exit critic coder run:exit critic coder install run")
		equal(t, "the output", result.Output, "hello from the index False []\n")
		equal(t, "the retries", result.RetriesUsed, 2)
		contains(t, s.prompts[1], "Do the task.", "print(", "SyntaxError")
		contains(t, s.prompts[4], "advice number 1", "advice number 2", "No module named 'greeting'")

		result = s.writes(solution(greet, "Greeting")).solve(0)
		equal(t, "that it was cached", result.Trace[1].Cached, true)
		equal(t, "the downloads", s.downloads.Load(), 1)
		s.expect("ls -A", "")
		s.expectNothingRunning()
	})
}

func TestSolveNamesWhatRanAway(t *testing.T) {
	inEachSolving(t, []string{"native", "docker", "podman"}, func(t *testing.T, s *solving) {
		const confined = `import os
status = dict(line.split(":") for line in open("/proc/self/status") if line.startswith(("CapEff", "NoNewPrivs")))
room = lambda fs: 0 if fs.f_flag & os.ST_RDONLY else fs.f_blocks * fs.f_frsize >> 20
print(int(status["CapEff"], 16), int(status["NoNewPrivs"]), *[room(os.statvfs(dir)) for dir in ("/", os.path.dirname(__file__), "/home/agent", "/tmp")])`
		result := s.writes(
			solution("hog = [b'x' * (16 << 20) + bytes([n]) for n in range(64)]"),
			solution("import os, time\nfor _ in range(200):\n    if os.fork() == 0:\n        time.sleep(60)\n        os._exit(0)"),
			solution(confined),
		).solve(0)
		equal(t, "the steps", stepsOf(result), "coder run:memory critic coder run:processes critic coder run")
		contains(t, s.prompts[1], "ran out of memory (the limit is 512 MB)")
		contains(t, s.prompts[3], "limit on processes and threads (64)")
		equal(t, "the capabilities, no-new-privileges, and the MB in the root, the workspace, the home and /tmp", result.Output, "0 1 0 0 64 64\n")
		s.expectNothingRunning()
	})
}

func TestSolveIsNotFooledByAScriptThatHoldsOn(t *testing.T) {
	s := newSolving(newWorld(t))
	result := s.writes(solution("import os, time\nfor _ in range(200):\n    try:\n        if os.fork() == 0: break\n    except OSError: pass\ntime.sleep(80)")).
		solve(1, "--max-retries", "0", "--sandbox-timeout", "5s")
	equal(t, "the steps", stepsOf(result), "coder run:processes")
}

func TestSolveEndsAnEndlessLoop(t *testing.T) {
	s := newSolving(newWorld(t))
	s.env = append(s.env, "SANDBOX_TIMEOUT=1", "MAX_RETRIES=0")
	result := s.writes(solution("import signal, sys\nsignal.signal(signal.SIGTERM, lambda *_: sys.exit(0))\nwhile True: pass")).solve(1)
	equal(t, "the steps", stepsOf(result), "coder run:timeout")
	contains(t, result.Error, "timed out after 1s")
	s.expectNothingRunning()
}

func TestSolveAsksAgainOnlyForAnAnswerWithNoScript(t *testing.T) {
	s := newSolving(newWorld(t))
	result := s.writes("Let me think.", "Sure:\n```json\n{\"script\": \"print(42)\"}\n```").solve(0)
	equal(t, "the output", result.Output, "42\n")
	equal(t, "the tokens of both answers", result.Trace[0].Usage.OutputTokens, 2*scriptedmodel.OutputTokens)
	contains(t, s.prompts[1], "Do the task.", "had no script")
	contains(t, s.writes("I would rather not.").solve(1).Error, "none of its 3 answers had a script", "I would rather not.")
}

func TestSolveSaysHowToGetAnImage(t *testing.T) {
	s := newSolving(newWorld(t).withDocker())
	s.start("--sandbox-image", "absent:1").wait().exited(1, "docker pull absent:1")
}

func TestSolveReturnsAChart(t *testing.T) {
	s := newSolving(newWorld(t))
	s.write("out/chart.png", "the user's own")
	result := s.writes(solution(`import matplotlib.pyplot as plt, os
plt.plot([1, 4, 9])
plt.savefig("chart.png")
plt.savefig("/tmp/chart.svg")
os.symlink("chart.png", "link.png")
plt.show()`)).solve(0, "--out", "out", "--sandbox-timeout", "80s", "--max-retries", "0")
	equal(t, "the files", len(result.Files), 2)
	chart, err := png.Decode(bytes.NewReader(result.Files[0].Content))
	must(t, err)
	equal(t, "the width", chart.Bounds().Dx(), 640)
	equal(t, "the second's type", result.Files[1].MediaType, "image/svg+xml")
	s.expect("ls out; cat out/chart.png", "chart-2.png\nchart.png\nchart.svg\nthe user's own")
	equal(t, "what was saved", s.read("out/chart-2.png"), string(result.Files[0].Content))
}

func TestSolveGivesBadRequirementsToTheCritic(t *testing.T) {
	s := newSolving(newWorld(t))
	result := s.writes(solution("pass", "--pre"), solution("pass", "absent")).solve(1, "--max-retries", "1")
	equal(t, "the steps", stepsOf(result), "coder install:requirement critic coder install:install")
	contains(t, s.prompts[1], `"--pre" is no package name`)
	contains(t, result.Error, "No matching distribution found for absent")
}

func TestSolveAsksAnyAgentAndKeepsItsSecretsFromTheScript(t *testing.T) {
	s := newSolving(newWorld(t))
	s.sh("git init -q")
	s.write(".sandcastle/.env", "ANSWER=the-agents-secret\n")
	s.write("answer", solution("import os; print(os.environ.get('ANSWER'), os.environ['GIVEN'])"))
	s.write(".sandcastle/config.toml", `[env]
GIVEN = "given"
[agent]
name = "command"
run = 'test $ANSWER = the-agents-secret && cat /tmp/answer'
[sandbox]
mounts = [{host = "answer", sandbox = "/tmp/answer", readonly = true}]
`)
	s.start().wait().exited(2, "trust")
	equal(t, "stdout", s.start("--trust").wait().done("try 1: running it").stdout, "None given\n")
	s.expect("ls -A .sandcastle", ".env\nconfig.toml")
}

func TestSolveRefusesBeforeTheModelIsAsked(t *testing.T) {
	s := newSolving(newWorld(t))
	s.sandcastle("solve", " ").exited(2, "no task")
	contains(t, s.sandcastle("solve", "--json").exited(2, "one task").stdout, `"success": false`)
	s.start("--max-retries", "-1").wait().exited(2, "from 0 to 100")
	s.start("--sandbox", "none").wait().exited(2, "choose one of native")
	s.start("--env", "PATH=/nowhere").wait().exited(1, "no working python3")
	s.env = append(s.env, "SANDBOX_TIMEOUT=soon")
	s.start().wait().exited(2, `SANDBOX_TIMEOUT is "soon"`)
	equal(t, "the prompts", len(s.prompts), 0)
}

func TestAStoppedSolveLeavesNothing(t *testing.T) {
	s := newSolving(newWorld(t))
	stop := func(signal syscall.Signal) *outcome {
		p := s.writes(solution("import time; time.sleep(80)")).start("--sandbox-timeout", "80s")
		s.eventually("the script to run", func() bool { return strings.Contains(fmt.Sprint(s.processes()), "script.py") })
		return p.signal(signal).wait()
	}
	stop(syscall.SIGKILL)
	s.eventually("the script to end", func() bool { return len(s.processes()) == 0 })
	stop(syscall.SIGINT).exited(130, "stopped by Ctrl-C")
	s.expect("ls ../.cache/sandcastle/scratch-1", "")
	s.expectNothingRunning()
}
