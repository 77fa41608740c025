package builtin_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	script "github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
)

type groupReport struct {
	Group, Status string
	Results       []struct{ ID, Agent, Status, Output, Error string }
}

func (g groupReport) String() string {
	text := g.Group + " " + g.Status
	for _, result := range g.Results {
		text += fmt.Sprintf(", %s %s", result.Status, result.Output)
	}
	return text
}

// report waits for the session, and returns the report in the last prompt.
func (s *stage) report() (report groupReport) {
	s.t.Helper()
	_, err := s.session.Wait(s.t.Context())
	must(s.t, err)
	const start = `{"group"`
	_, rest, _ := strings.Cut(s.last().Last().Words, start)
	must(s.t, json.NewDecoder(strings.NewReader(start+rest)).Decode(&report))
	return report
}

func startGroup(name string, prompts ...string) string {
	return fmt.Sprintf(`start_subagents {"group": %q, "tasks": [{"prompt": "%s"}]}`, name, strings.Join(prompts, `"}, {"prompt": "`))
}

// gateChildren makes each subagent say its prompt once release has been called with that.
// The prompt "fail" gets an error.
func (s *stage) gateChildren() (arrived chan string, release func(prompts ...string)) {
	var gates sync.Map
	gate := func(prompt string) chan struct{} {
		found, _ := gates.LoadOrStore(prompt, make(chan struct{}))
		return found.(chan struct{})
	}
	arrived = make(chan string, 100)
	s.child = func(prompt string, _ script.Request) script.Reply {
		arrived <- prompt
		select {
		case <-gate(prompt):
		case <-s.t.Context().Done():
		}
		if prompt == "fail" {
			return script.Reply{Status: http.StatusBadRequest, Body: `{"error": {"message": "out of order"}}`}
		}
		return script.Say(prompt)
	}
	return arrived, func(prompts ...string) {
		for _, prompt := range prompts {
			close(gate(prompt))
		}
	}
}

func TestGroupsShareOnePoolAndReportInOrder(t *testing.T) {
	onEachStage(t, func(t *testing.T, s *stage) {
		arrived, release := s.gateChildren()
		s.open()
		var begun atomic.Int32
		s.agent.Subscribe(func(e builtin.Event) {
			if e.Kind == builtin.KindSession {
				begun.Add(1)
			}
		})
		s.has(s.turn(startGroup("one", "a", "b", "c", "d", "e", "f"), startGroup("two", "g"), startGroup("one", "h")),
			`Started the group "one"`, `Started the group "two"`, "choose another name")
		for range 5 {
			s.has("abcde", <-arrived)
		}
		s.turn()
		s.has(s.last().Last().Words, `"one" has yet to report`, `"two" has yet to report`)
		if begun.Load() != 5 {
			t.Fatalf("%d are at work", begun.Load())
		}
		release("e")
		s.has(<-arrived, "f")
		release("f")
		s.has(<-arrived, "g")
		woken := make(chan string, 2)
		s.agent.Subscribe(func(e builtin.Event) {
			if e.Kind == builtin.KindPrompt && e.Parent == "" {
				woken <- e.Text
			}
		})
		release("g")
		s.has(<-woken, `"group":"two"`)
		release("d", "c", "b", "a")
		s.has(s.report().String(), "one completed, completed a, completed b, completed c, completed d, completed e, completed f")
		lacks(t, s.last().Last().Words, "yet to report")
	})
}

func TestHowAGroupEnds(t *testing.T) {
	onEachStage(t, func(t *testing.T, s *stage) {
		s.rig.MaxSubagents = 1
		arrived, release := s.gateChildren()
		release("fail", "ok")
		s.open()
		s.turn(startGroup("some", "fail", "ok"))
		report := s.report()
		s.has(report.String(), "some partial, failed , completed ok")
		s.has(report.Results[0].Error, "out of order")
		s.turn(startGroup("none", "fail"))
		s.has(s.report().String(), "none failed, failed")

		s.turn(startGroup("slow", "ok", "stuck", "never"))
		for <-arrived != "stuck" { //nolint:revive // The others have ended.
		}
		s.has(s.turn(`cancel_subagents {"group": "slwo"}`, `cancel_subagents {"group": "slow"}`), `did you mean "slow"`, "Cancelled")
		s.has(s.report().String(), "slow cancelled, completed ok, cancelled , cancelled")
		equal(t, "the number that began after that", len(arrived), 0)
	})
}

func TestKindsOfSubagentAndResumingOne(t *testing.T) {
	onEachStage(t, func(t *testing.T, s *stage) {
		s.Sh(`mkdir -p .sandcastle/agents ~/agents; echo 'Write well.' >~/agents/writer.md
			printf -- '---\ndescription: Finds faults\ntools: read_file, grep\n---\nBe strict.' >.sandcastle/agents/critic.md
			printf -- '---\ntools: [gerp]\n---\nSearch.' >.sandcastle/agents/finder.md`)
		s.child = func(_ string, r script.Request) script.Reply {
			return script.Say(fmt.Sprintf("%d messages; %v; %s", len(r.Messages), r.Tools, r.System[strings.LastIndex(r.System, "\n")+1:]))
		}
		s.open()
		s.has(s.notices(), "finder.md is left out", `did you mean "grep"`)
		s.has(s.turn(
			`start_subagents {"group": "g", "tasks": [{"prompt": "a"}, {"prompt": "b", "agent": "critc"}]}`,
			`start_subagents {"group": "g", "tasks": [{"prompt": "a", "resume": "`+s.session.ID()+`"}]}`,
			`start_subagents {"group": "g", "tasks": []}`,
			`start_subagents {"group": "g", "tasks": [{"prompt": "a", "agent": "critic"}, {"prompt": "b", "agent": "writer"}]}`,
		), "nothing was started, because of task 2", `did you mean "critic"`, "no subagent with the id", "from 1 to 50", "Started")
		results := s.report().Results
		s.has(string(s.last().Body), "- general: ", "- critic: Finds faults", "- writer: Write well.")
		s.has(results[0].Output, "1 messages; [read_file grep read_result]; Be strict.")
		s.has(results[1].Output, "bash", "task_create", "Write well.")
		lacks(t, results[1].Output, "subagents")

		s.open()
		again := `{"prompt": "c", "resume": "` + results[0].ID + `"}`
		s.has(s.turn(`start_subagents {"group": "g", "tasks": [`+again+`, `+again+`]}`, `start_subagents {"group": "g", "tasks": [`+again+`]}`), "has a task already", "Started")
		s.has(s.report().Results[0].Output, "3 messages; [read_file grep read_result]; Be strict.")
		must(t, s.agent.DeleteSession(t.Context(), s.session.ID()))
		if left, err := s.agent.Sessions(t.Context()); err != nil || len(left) != 0 {
			t.Fatal(left, err)
		}
	})
}

func TestAGroupThatWasCutShortIsReportedOnResume(t *testing.T) {
	onEachStage(t, func(t *testing.T, s *stage) {
		s.rig.MaxSubagents = 1
		arrived, release := s.gateChildren()
		release("ok", "go on")
		s.open()
		s.turn(startGroup("g", "ok", "stuck"))
		<-arrived
		<-arrived
		s.open()
		s.turn()
		report := s.report()
		s.has(report.String(), "g cancelled, completed , cancelled")
		s.turn()
		lacks(t, s.last().Last().Words, "group")
		release("stuck") // The prompt that got no reply comes first.
		s.turn(`start_subagents {"group": "g", "tasks": [{"prompt": "go on", "resume": "` + report.Results[1].ID + `"}]}`)
		s.has(s.report().String(), "g completed")
	})
}

func TestALongReportCanBePagedThrough(t *testing.T) {
	onEachStage(t, func(t *testing.T, s *stage) {
		s.child = func(string, script.Request) script.Reply {
			return script.Say(strings.Repeat("x", 20_000) + "middle" + strings.Repeat("x", 20_000))
		}
		s.open()
		s.turn(startGroup("g", "a", "b"))
		output := s.report().Results[1].Output
		note := regexp.MustCompile(`id "(\w+)" and offset (\d+)`).FindStringSubmatch(output)
		if len(output) > 15_000 || note == nil {
			t.Fatalf("%d bytes", len(output))
		}
		s.has(s.turn(`read_result {"id": "`+note[1]+`", "offset": `+note[2]+`}`), "middle")
	})
}

func TestQueryWaitsForGroupsAndTurnsNeverOverlap(t *testing.T) {
	onEachStage(t, func(t *testing.T, s *stage) {
		s.rig.Permissions.Deny = []builtin.Rule{{Command: "rm"}}
		s.child = func(prompt string, r script.Request) script.Reply {
			if len(r.Messages) == 1 {
				return script.Run(prompt)
			}
			return script.Say(r.Last().Results[0].Text)
		}
		s.Sh("touch kept; mkfifo gate")
		_, group, _ := strings.Cut(startGroup("g", "touch made", "rm kept"), " ")
		s.replies = []script.Reply{
			script.Use("bash", `{"command": "sleep 600", "run_in_background": true}`), script.Use("start_subagents", group),
			script.Run("cat gate"), script.Say("Waiting."), script.Say("All done."),
		}
		var turns []string
		ended := 0
		for event, err := range builtin.Query(t.Context(), s.rig.Options, "Delegate.") {
			must(t, err)
			switch {
			case event.Kind == builtin.KindTurnEnd && event.Parent != "":
				// The group ends in the middle of the turn that started it.
				if ended++; ended == 2 {
					go func() { _ = os.WriteFile(filepath.Join(s.Dir, "gate"), nil, 0) }() // If it fails, the turn does not end.
				}
			case event.Kind == builtin.KindTurnEnd:
				turns = append(turns, event.Result.Text)
			case event.Kind == builtin.KindPrompt && event.Parent == "":
				turns = append(turns, "prompt")
			}
		}
		s.has(strings.Join(turns, " "), "prompt Waiting. prompt All done.")
		s.has(s.last().Last().Words, "[exit code 0]", "permission denied")
		s.Expect("ls", "gate\nkept\nmade")
	})
}
