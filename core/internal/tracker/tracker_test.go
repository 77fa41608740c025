package tracker

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
)

// open returns a tracker in a new repository, on a host with a home of its own.
func open(t *testing.T, s Settings) *Tracker {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	dir := t.TempDir()
	must(t, exec.Command("git", "init", "-q", dir).Run())
	p, err := project.Find(t.Context(), dir)
	must(t, err)
	tracker, err := Open(p, s)
	must(t, err)
	return tracker
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
}

// expect lists the tasks, and checks their ids and states.
func expect(t *testing.T, tracker *Tracker, want string) []Task {
	t.Helper()
	tasks, err := tracker.List(t.Context())
	must(t, err)
	var got []string
	for _, task := range tasks {
		got = append(got, task.ID+":"+string(task.State))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("the tasks are %q, want %q\n%+v", got, want, tasks)
	}
	return tasks
}

func says[T any](t *testing.T, text T, part string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(text), part) {
		t.Errorf("%q is missing from: %v", part, text)
	}
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	type key struct{ kind, scope, id string }
	ids := rapid.OneOf(rapid.String(), rapid.StringMatching(`[aA2./ -]{1,4}(\.lock)?`), rapid.StringN(80, 255, 255))
	seen := map[string]key{}
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			k := key{rapid.SampledFrom([]string{Files, Command}).Draw(t, "kind"), rapid.SampledFrom([]string{"", "web\x00"}).Draw(t, "scope"), ids.Draw(t, "id")}
			tracker := &Tracker{kind: k.kind, scope: k.scope}
			for round := 1; round <= 2; round++ {
				branch := tracker.task(item{ID: k.id}, record{Round: round}, true).Branch
				if !git.ValidBranch(branch) || branch != strings.ToLower(branch) || strings.Count(branch, "/") != 2 {
					t.Fatalf("%q is no safe branch", branch)
				}
				if other, taken := seen[branch]; taken && other != k {
					t.Fatalf("%q and %q share %s", other, k, branch)
				}
				seen[branch] = k
			}
		}
	})
}

// ordered numbers a task for each list of edges. The next number is a missing task.
func ordered(edges [][]int, done map[string]bool) []Task {
	tasks := make([]Task, len(edges))
	for i := range tasks {
		if tasks[i].ID = fmt.Sprint(i); done[tasks[i].ID] {
			tasks[i].State = Done
		}
		for _, other := range edges[i] {
			tasks[i].DependsOn = append(tasks[i].DependsOn, fmt.Sprint(other))
		}
	}
	order(tasks, map[string]string{fmt.Sprint(len(edges)): "is missing"})
	return tasks
}

func TestALongCycleIsStuckThroughout(t *testing.T) {
	edges := make([][]int, maxTasks)
	for i := range edges {
		edges[i] = []int{(i + 1) % maxTasks}
	}
	tasks := ordered(edges, nil)
	for _, task := range tasks {
		if task.State != Stuck {
			t.Fatalf("%s is %s", task.ID, task.State)
		}
	}
	says(t, tasks[maxTasks-1].Reason, "19 → 9980 more → 0")
}

func TestWorkingTheReadyTasksFinishesAllThatAreNotStuck(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const count = 8
		edges := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, count), 0, 2), count, count).Draw(t, "edges")
		done := map[string]bool{}
		first := ordered(edges, done)
		for range count {
			for _, task := range ordered(edges, done) {
				free := !done[task.ID]
				for _, id := range task.DependsOn {
					free = free && done[id]
				}
				if free != (task.State == Ready) {
					t.Fatalf("%s is %s, with %v done", task.ID, task.State, done)
				}
				if free {
					done[task.ID] = true
					break
				}
			}
		}
		for _, task := range first {
			if done[task.ID] == (task.State == Stuck) {
				t.Fatalf("%s was %s, and in the end %v are done", task.ID, task.State, done)
			}
		}
	})
}

func TestTaskFiles(t *testing.T) {
	const usual = `"Title" "Body" ["a" "007"]`
	for text, want := range map[string]string{
		"---\ndepends_on: [a, 007]\n---\n# Title\n\nBody\n":                     usual,
		"\n--- \ndepends_on:\n  - a.md\n  - '007'\ntitle: Title\n...\nBody":     usual,
		"---\nDepends-On: a, 007 # why\ntags: {x: y}\n---\n\n## Title ##\nBody": usual,
		"---\ndepends_on:\n---\n# Learn C#":                                     `"Learn C#" "" []`,
		"---\n---\nOne\n---\nTwo":                                               `"One…" "One\n---\nTwo" []`,
		"#\u00a0Pasted\nBody":                                                   `"Pasted" "Body" []`,
		"---\ntitle: T\n---\n# Heading":                                         `"T" "# Heading" []`,
		"---\ndepend_on: [a]\n---\nx":                                           `line 2: unknown key "depend_on": did you mean "depends_on"?`,
		"---\nblocked_by: [a]\n---\nx":                                          `did you mean "depends_on"?`,
		"---\ndepends_on: [[a]]\n---\nx":                                        "line 2: depends_on must be a list",
		"---\ndepends_on:a\n---\nx":                                             "a space after the colon",
		"---\n\ntitle: Fix: it\n---\nx":                                         "line 3",
		"---\ndepends_on: [a]\nx":                                               "no closing line",
		"+++\ndepends_on = ['a']\n+++\nx":                                       "write it as YAML",
		"# Title\ndepends_on: [a]":                                              "between two lines of ---",
		"# Title\n\n---\ndepends_on: [a]\n---":                                  "between two lines of ---",
		" \n":                                                                   "it is empty",
	} {
		it, err := parseTask(text)
		if err != nil {
			says(t, err, want)
		} else {
			says(t, fmt.Sprintf("%q %q %q", it.Title, it.Body, it.DependsOn), want)
		}
	}
}

func TestABadFileStopsOnlyItselfAndItsDependants(t *testing.T) {
	tracker := open(t, Settings{})
	dir := tracker.source.(folder).path
	for name, content := range map[string]string{
		"10.md": "\xff\xfe#\x00 \x00T\x00\r\x00\n\x00", "2.md": "\ufeff---\r\ndepends_on: 10\r\n---\r\nx", "README.md": "x", ".#2.md": "x", "x.txt": "x",
		"big.md": strings.Repeat("x", maxFile+1), "latin.md": "caf\xe9", "next.md": "---\ndepends_on: latin\n---\nx", "../.env": "KEY=secret",
	} {
		write(t, filepath.Join(dir, name), content)
	}
	must(t, os.Symlink("../.env", filepath.Join(dir, "link.md")))
	tasks := expect(t, tracker, "2:waiting 10:ready big:stuck latin:stuck link:stuck next:stuck")
	says(t, tasks[3].Reason, "latin.md: line 1: the text is not UTF-8")
	if tasks[1].Title != "T" || tasks[4].Body != "" {
		t.Errorf("misread: %+v", tasks)
	}
}

func TestWhatAListCommandMayPrint(t *testing.T) {
	for _, output := range []string{
		`[{"id": 1}, {"id": "b", "body": null, "depends_on": [1.0, null]}]`,
		`[{"id": 1}] [] [{"id": "b", "depends_on": ["1"], "more": {}}]`,
		"\ufeff{\"id\": 1}\r\n{\"id\": \"b\", \"depends_on\": [1]}\r\n",
	} {
		t.Setenv("OUTPUT", output)
		expect(t, open(t, Settings{List: `echo "$OUTPUT"`}), "1:ready b:waiting")
	}
	t.Setenv("MY_TOKEN", "hunter2hunter2")
	for command, want := range map[string]string{
		`echo '[{"id": 1}'`:                        "no closing ]",
		`echo '[{"id": 1}, {"id'`:                  "task 2",
		`false | cat`:                              "printed nothing",
		`echo 'No such team'; exit 1 # why`:        ")\nNo such team",
		`echo '{"id": 1, "description": "x"}'`:     `as "body"`,
		`echo '{"id": 1, "dependsOn": [2]}'`:       `as "depends_on"`,
		`echo 'Please log in'`:                     "must print JSON",
		`echo '[{"id": 1, "body": {}}]'`:           "task 1: body cannot be a JSON object",
		`echo '{"errors": []}'`:                    "has no id",
		`echo '[{"id": 1}, {"id": "1"}]'`:          `two tasks have the id "1"`,
		`printf %s '{"id": "a\nb"}'`:               "cannot be a task's id",
		`yes '{"id": 1}' | head -n 10001`:          "more than 10000 tasks",
		`yes`:                                      "more than the limit of 64 MiB",
		`echo "[]"; echo "$MY_TOKEN?" >&2; exit 7`: "(exit status 7)\n[redacted]?",
	} {
		_, err := open(t, Settings{List: command}).List(t.Context())
		says(t, err, want)
	}
}

func TestARecordFromALaterVersionIsRefused(t *testing.T) {
	tracker := open(t, Settings{})
	for content, want := range map[string]string{`{"version": 2}`: "upgrade Sandcastle", "junk": "git update-ref -d " + refPrefix + "files-a"} {
		blob, err := tracker.records.repo.WriteBlob(t.Context(), content)
		must(t, err)
		must(t, tracker.records.repo.UpdateRefs(t.Context(), "test", git.RefUpdate{Name: refPrefix + "files-a", To: blob}))
		_, err = tracker.List(t.Context())
		says(t, err, want)
	}
}
