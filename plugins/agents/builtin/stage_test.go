package builtin_test

import (
	"strings"
	"sync"
	"testing"

	script "github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/hostbox"
)

// stage is one session with a sandbox, whose own replies are a script and whose
// subagents' are a function.
type stage struct {
	*hostbox.Box
	t       *testing.T
	rig     *rig
	agent   *builtin.Agent
	session *builtin.Session
	// child is also given the first line of what a subagent was last told.
	child func(prompt string, request script.Request) script.Reply

	mu      sync.Mutex
	replies []script.Reply
	asked   []script.Request
}

func onEachStage(t *testing.T, test func(*testing.T, *stage)) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		s := &stage{Box: hostbox.New(t), t: t, rig: r}
		r.Sandbox, r.UserDir, r.Storage = s.Box, s.Home, builtin.DirStorage(t.TempDir())
		r.Disable = []builtin.Feature{builtin.FeatureCheckpoints}
		r.follows(s.reply)
		test(t, s)
	})
}

func (s *stage) reply(request script.Request) script.Reply {
	if strings.Contains(request.System, "You are a subagent") {
		prompt, _, _ := strings.Cut(request.Last().Words, "\n")
		return s.child(prompt, request)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := script.Say("Done.")
	if s.asked = append(s.asked, request); len(s.replies) > 0 {
		reply, s.replies = s.replies[0], s.replies[1:]
	}
	return reply
}

// open starts a session. Called again, it closes the agent and resumes that in another.
func (s *stage) open() {
	s.t.Helper()
	var err error
	if s.agent == nil {
		s.agent = s.rig.agent()
		s.session, err = s.agent.NewSession(s.t.Context())
	} else {
		must(s.t, s.agent.Close())
		s.agent = s.rig.agent()
		s.session, err = s.agent.Resume(s.t.Context(), s.session.ID())
	}
	must(s.t, err)
}

// turn makes one call in each reply: a tool's name, and its arguments. It returns the results.
func (s *stage) turn(calls ...string) string {
	s.t.Helper()
	s.mu.Lock()
	from := len(s.asked)
	for _, call := range calls {
		name, arguments, _ := strings.Cut(call, " ")
		s.replies = append(s.replies, script.Use(name, arguments))
	}
	s.mu.Unlock()
	s.rig.send(s.session, "Go on.")
	s.mu.Lock()
	defer s.mu.Unlock()
	var results []string
	for _, request := range s.asked[from+1:][:len(calls)] {
		results = append(results, request.Last().Results[0].Text)
	}
	return strings.Join(results, "\n")
}

// last is the session's own last request.
func (s *stage) last() script.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.asked[len(s.asked)-1]
}

func (s *stage) notices() string {
	var all []string
	for _, event := range s.rig.heard(builtin.KindNotice) {
		all = append(all, event.Text)
	}
	return strings.Join(all, "\n")
}

// has wants these parts in a text, in this order.
func (s *stage) has(text string, parts ...string) {
	s.t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			s.t.Fatalf("%q is missing, or out of order, in:\n%.3000s", part, text)
		}
	}
}
