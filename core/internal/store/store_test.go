package store

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
)

func TestADatabaseOfTheFirstVersionIsUpgraded(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	first, err := migrations.ReadFile("migrations/001_initial.sql")
	must(err)
	old, err := sql.Open("sqlite", filepath.Join(dir, fileName))
	must(err)
	const result = `{"branch": "x", "merge": "conflict", "commits": [{"sha": "a"}, {"sha": "b"}],
		"iterations": [{"usage": {"inputTokens": 3, "costUsd": 0.5}}, {"usage": {"inputTokens": 4, "outputTokens": 1}}]}`
	_, err = old.Exec(string(first) + `; PRAGMA user_version = 1;
		INSERT INTO runs VALUES ('done', 'a name', 'w', 'completed', 1, 2, CAST('` + result + `' AS BLOB)),
			('torn', '', 'w', 'failed', 3, 4, x'7bff'), ('dead', '', 'w', 'running', 5, NULL, NULL)`)
	must(err)
	must(old.Close())

	s, err := Open(t.Context(), dir)
	must(err)
	defer s.Close()
	must(s.StartRun(Run{ID: "new", WorktreeID: "w"}, nil, []byte("{}")))
	for page, want := range map[Page]string{
		{}:                         "[new dead torn done]",
		{Open: true}:               "[new dead]",
		{Before: "dead", Limit: 1}: "[torn]",
	} {
		runs, err := s.Runs(page)
		must(err)
		var ids []string
		for _, run := range runs {
			ids = append(ids, run.ID)
		}
		if fmt.Sprint(ids) != want {
			t.Errorf("%+v: got %v, want %s", page, ids, want)
		}
	}
	r, err := s.Run("done")
	must(err)
	if got, want := fmt.Sprintln(r.Name, r.Source, r.Merge, r.Commits, r.Iteration, r.Usage.Tokens(), *r.Usage.CostUSD), "a name x conflict 2 2 8 0.5\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if details, err := s.Details("done"); err != nil || string(details.Result) != result {
		t.Errorf("the result is %s, %v", details.Result, err)
	}
}
