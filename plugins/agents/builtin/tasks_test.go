package builtin_test

import (
	"testing"
)

func TestTheTaskListLastsAndIsRecalledEachTurn(t *testing.T) {
	onEachStage(t, func(t *testing.T, s *stage) {
		s.open()
		s.has(s.turn(
			`task_list {}`, `task_create {"title": "Read"}`, `task_create {"title": "Write\nit", "details": "in Go"}`,
			`task_update {"id": 1, "status": "completed"}`, `task_update {"id": 2, "status": "in_progress"}`,
			`task_update {"id": 2, "status": "done"}`, `task_get {"id": 3}`, `task_create {"title": " "}`,
		), "There are no tasks.", "1. [pending] Read", "2. [pending] Write it", `"done" is no status`, "no task 3", "needs a title")
		recalled := func() {
			t.Helper()
			s.turn()
			s.has(s.last().Last().Words, "<reminder>", "2. [in_progress] Write it")
			lacks(t, s.last().Last().Words, "Read")
		}
		recalled()
		_, err := s.session.Compact(t.Context())
		must(t, err)
		s.open()
		recalled()
		s.has(s.turn(`task_list {}`, `task_get {"id": 2}`, `task_update {"id": 2, "status": "cancelled"}`), "1. [completed] Read\n2.", "Write it\nin Go")
		s.turn()
		lacks(t, s.last().Last().Words, "<reminder>")
		must(t, s.session.Clear(t.Context()))
		s.has(s.turn(`task_list {}`), "There are no tasks.")
	})
}

func TestTheTaskListFollowsARestore(t *testing.T) {
	onEachStage(t, func(t *testing.T, s *stage) {
		s.rig.Disable = nil
		s.open()
		s.turn(`task_create {"title": "First"}`)
		_, err := s.session.Checkpoint(t.Context(), "planned")
		must(t, err)
		s.turn(`task_update {"id": 1, "status": "completed"}`, `task_create {"title": "Second"}`)
		_, err = s.session.Restore(t.Context(), "planned")
		must(t, err)
		if got := s.turn(`task_list {}`); got != "1. [pending] First" {
			t.Fatal(got)
		}
	})
}
