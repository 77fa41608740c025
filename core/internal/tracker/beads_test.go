package tracker

import (
	"os"
	"path/filepath"
	"testing"
)

// fakeBD answers the three command lines that are used, with bd's JSON.
const fakeBD = `#!/bin/sh
cd "$(dirname "$0")"
case "$*" in
"list --json --limit 0") cat <<EOF
[$(test -e closed || echo '{"id": "t-a", "title": "A", "description": "Do it.", "acceptance_criteria": "It works.", "status": "open", "labels": ["x"]},')
 {"id": "t-a.1", "status": "open", "labels": ["x"], "dependencies": [
  {"depends_on_id": "t-a", "type": "blocks"}, {"depends_on_id": "t-epic", "type": "parent-child"}, {"depends_on_id": "t-old", "type": "blocks"}]},
 {"id": "t-epic", "status": "open", "issue_type": "epic", "labels": ["x"]},
 {"id": "t-taken", "status": "in_progress", "labels": ["x"]},
 {"id": "t-other", "status": "open"},
 {"id": "t-after", "status": "open", "labels": ["x"], "dependencies": [{"depends_on_id": "t-taken", "type": "blocks"}]},
 {"id": "t-deferred", "status": "open", "labels": ["x"]}]
EOF
;;
"ready --json --limit 0") test -e closed && echo '[{"id": "t-a.1"}]' || echo '[{"id": "t-a"}]' ;;
"close --json --reason Done by Sandcastle in abc. -- t-a") test -e declines || { touch closed; echo '[{"id": "t-a"}]'; } ;;
*) exit 64 ;;
esac
`

func TestBeads(t *testing.T) {
	tracker, bin := open(t, Settings{Name: Beads, Label: "x"}), t.TempDir()
	write(t, filepath.Join(bin, "bd"), fakeBD)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	first := expect(t, tracker, "t-a:ready t-a.1:waiting t-after:stuck t-deferred:stuck")[0]
	says(t, first.Body, "Do it.\n\n## Acceptance criteria\n\nIt works.")

	must(t, tracker.Record(t.Context(), first, "abc"))
	write(t, filepath.Join(bin, "declines"), "")
	says(t, tracker.Close(t.Context(), first), "left it open")
	tasks := expect(t, tracker, "t-a:done t-a.1:ready t-after:stuck t-deferred:stuck")
	must(t, os.Remove(filepath.Join(bin, "declines")))
	tracker.CloseAgain(t.Context(), tasks)
	expect(t, tracker, "t-a.1:ready t-after:stuck t-deferred:stuck")
}

func TestAProgramInTheRepositoryIsNotUsed(t *testing.T) {
	tracker, links := open(t, Settings{Name: Beads}), t.TempDir()
	planted := filepath.Join(tracker.records.repo.Dir, "bin", "bd")
	write(t, planted, fakeBD)
	must(t, os.Symlink(planted, filepath.Join(links, "bd")))
	t.Setenv("PATH", "bin:"+filepath.Dir(planted)+":"+links)
	_, err := tracker.List(t.Context())
	says(t, err, "bd is not on the PATH")
}
