package builtin_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	script "github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

func TestTheLimitsOnAResult(t *testing.T) {
	r := newRig(t, builtin.Anthropic)
	type sized struct {
		Size int `json:"size"`
	}
	r.Tools = []tools.Tool{tools.New("print", "Print.", func(_ context.Context, in sized) (string, error) { return strings.Repeat("x", in.Size), nil })}
	shown := func(n int) (text string) {
		r.follows(func(request script.Request) script.Reply {
			if results := request.Last().Results; len(results) > 0 {
				text = results[0].Text
				return script.Say("Done.")
			}
			return script.Use("print", fmt.Sprintf(`{"size": %d}`, n))
		}).run()
		return text
	}
	bothsides.Cut(t, 30_000, func(n int) bool { return strings.Contains(shown(n), "bytes left out") })
	bothsides.Cut(t, 16<<20, func(n int) bool {
		// The note counts what is stored, and not shown.
		start, rest, _ := strings.Cut(shown(n), "\n[")
		count, rest, _ := strings.Cut(rest, " ")
		_, end, _ := strings.Cut(rest, "]\n")
		hidden, _ := strconv.Atoi(count)
		return len(start)+hidden+len(end) < n
	})
}

func TestTheLimitOnAPrompt(t *testing.T) {
	r := newRig(t, builtin.Anthropic)
	r.Model.ContextWindow = 100_000_000
	bothsides.Refused(t, 16<<20, func(n int) error {
		_, err := r.session().Send(t.Context(), strings.Repeat("x", n))
		return err
	}, "16 MiB", "in a file")
}

func TestTheLimitsOnSubagents(t *testing.T) {
	onEachStage(t, func(_ *testing.T, s *stage) {
		s.child = func(string, script.Request) script.Reply { return script.Say("Done.") }
		s.open()
		group := func(name, tasks int) string {
			return fmt.Sprintf(`start_subagents {"group": "g%d", "tasks": [{"prompt": "a"}%s]}`, name, strings.Repeat(`, {"prompt": "a"}`, tasks-1))
		}
		calls := []string{group(1, 51), group(1, 50)}
		for name := 2; name <= 21; name++ {
			calls = append(calls, group(name, 1))
		}
		s.has(s.turn(calls...), "from 1 to 50", "another group", `Started the group "g1"`, `Started the group "g20"`, "20 groups", "end your turn")
	})
}

func TestTheLimitOnAGroupsName(t *testing.T) {
	onEachStage(t, func(_ *testing.T, s *stage) {
		s.child = func(string, script.Request) script.Reply { return script.Say("Done.") }
		s.open()
		name := strings.Repeat("g", 100)
		const call = `start_subagents {"group": %q, "tasks": [{"prompt": "a"}]}`
		s.has(s.turn(fmt.Sprintf(call, name+"g"), fmt.Sprintf(call, name)), "at most 100 bytes", `Started the group "`+name+`"`)
	})
}

func TestTheLimitOnAnAnswersSchema(t *testing.T) {
	r := newRig(t, builtin.Anthropic)
	bothsides.Refused(t, 1<<20, func(n int) error {
		r.AnswerSchema = []byte("{}" + strings.Repeat(" ", n-2))
		_, err := builtin.New(r.Options)
		return err
	}, "1 MiB", "shorten it")
}
