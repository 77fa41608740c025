package checkpoint_test

import (
	"errors"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/hostbox"
)

type lab struct {
	*hostbox.Box
	t     testing.TB
	store *checkpoint.Store
}

func newLab(t testing.TB) lab {
	box := hostbox.New(t)
	return lab{box, t, checkpoint.New(box, checkpoint.Options{})}
}

func inEachUserland(t *testing.T, test func(*testing.T, lab)) {
	hostbox.Each(t, func(t *testing.T, box *hostbox.Box) { test(t, lab{box, t, checkpoint.New(box, checkpoint.Options{})}) })
}

func (l lab) create(details checkpoint.Details) checkpoint.Checkpoint {
	l.t.Helper()
	made, err := l.store.Create(l.t.Context(), details)
	if err != nil {
		l.t.Fatal(err)
	}
	return made
}

func (l lab) save() string { l.t.Helper(); return l.create(checkpoint.Details{}).ID }

func (l lab) restore(name string) (undo string) {
	l.t.Helper()
	made, err := l.store.Restore(l.t.Context(), name)
	if err != nil {
		l.t.Fatal(err)
	}
	return made.ID
}

func (l lab) labels() string {
	l.t.Helper()
	all, err := l.store.List(l.t.Context())
	if err != nil {
		l.t.Fatal(err)
	}
	var labels []string
	for _, c := range all {
		labels = append(labels, c.Label)
	}
	return strings.Join(labels, " ")
}

func TestWhatARestoreGivesBack(t *testing.T) {
	for name, c := range map[string]struct{ before, after, look, restored, undone string }{
		"a file that is ignored only now": {
			"echo 1 >a", "echo a >.gitignore; echo 2 >a", "cat a", "1", "2"},
		"a file that was ignored then": {
			"echo .env >.gitignore; echo 1 >.env", "rm .gitignore; echo 2 >.env", "cat .env", "2", "2"},
		"a new file that a new rule ignores": {
			"touch a", "echo out >.gitignore; mkdir out; echo 1 >out/b", "cat out/b", "1", "1"},
		"ignored files in the way": {
			"echo 1 >out", "echo '*.o' >.gitignore; rm out; mkdir out; echo 2 >out/a.o", "cat out/a.o 2>/dev/null || cat out", "1", "2"},
		"an ignored link in the way": {
			"mkdir d ../other; echo 1 >d/a", "echo d >.gitignore; rm -r d; ln -s ../other d", "ls ../other; ls d", "a", ""},
		"an ignored file that is tracked": {
			"git init -q; echo '*.o' >.gitignore; echo 1 >a.o; git add -f a.o", "echo 2 >a.o", "cat a.o", "1", "2"},
		"the repository's own excludes": {
			"git init -q; echo a >>.git/info/exclude; echo 1 >a", "echo 2 >a", "cat a", "2", "2"},
		"line ends and filters": {
			`git init -q; git config --global core.autocrlf true; git config --global filter.f.clean 'echo no'
			echo '* text eol=lf ident filter=f' >.gitattributes; printf '$Id: x$\r\nb\nc' >a`, "echo 2 >a", "cat a", "$Id: x$\r\nb\nc", "2"},
		"a nested repository": {
			"git init -q n; echo 1 >n/a; git -C n add a; git -C n commit -qm a", "echo 2 >n/a", "cat n/a; git -C n log --format=%s", "1\na", "2\na"},
		"a new repository with no commit": {
			"touch a", "git init -q n; echo 2 >n/a", "ls n", "", "a"},
		"a file that became a repository": {
			"mkdir d; echo 1 >d/a; touch n", "rm n d/a; git init -q n; echo 2 >n/a; git -C n add a; git -C n commit -qm a", "", "refused", ""},
		"a file that became a pipe": {
			"echo 1 >a", "rm a; mkfifo a", "cat a 2>/dev/null || :", "1", ""},
		"a private file": {
			"echo 1 >key; chmod 600 key", "echo 2 >key", "ls -l key | cut -c-10", "-rw-------", "-rw-------"},
		"a repository that is deleted": {
			"git init -q; echo 1 >a; git add a; git commit -qm a", "rm -rf .git a", "cat a 2>/dev/null || :", "1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			inEachUserland(t, func(t *testing.T, l lab) {
				l.Sh(c.before)
				first := l.save()
				l.Sh(c.after)
				if c.restored == "refused" {
					if _, err := l.store.Restore(t.Context(), first); err == nil || !strings.Contains(err.Error(), "would replace the repository in ./n") {
						t.Fatalf("got %v", err)
					}
					l.Expect("cat n/a; ls d", "2")
					return
				}
				undo := l.restore(first)
				l.Expect(c.look, c.restored)
				l.restore(undo)
				l.Expect(c.look, c.undone)
			})
		})
	}
}

func TestTheRepositoryIsUntouched(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.Sh("git init -q; echo 1 >a; git add a; git commit -qm a; echo 2 >a; git add a; echo 3 >a; touch b")
	const look = "find .git -type f | sort | xargs cksum"
	before := l.Sh(look)
	first := l.save()
	l.Sh("rm a b")
	l.restore(first)
	l.Expect(look, before)
	l.Expect("git status --short", "MM a\n?? b")
}

func TestDetailsParentsAndEvents(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	var events []string
	l.store = checkpoint.New(l, checkpoint.Options{OnEvent: func(e checkpoint.Event) {
		if e.Sandbox != "box" || e.Time.IsZero() {
			t.Errorf("the event %+v", e)
		}
		events = append(events, string(e.Kind)+" "+string(e.Checkpoint.Reason))
	}})
	details := checkpoint.Details{
		Reason: checkpoint.BeforeTool, Label: "it's $(odd)\n\\n", Turn: 3, Message: "m", ToolCall: "c", Summary: "s", Metadata: map[string]string{"k": "v"},
	}
	first, second := l.create(details), l.create(checkpoint.Details{})
	l.restore(first.ID[:8])
	third := l.create(checkpoint.Details{})
	found, err := checkpoint.New(l, checkpoint.Options{}).Find(t.Context(), details.Label)
	if err != nil || !reflect.DeepEqual(found.Details, details) || second.Parent != first.ID || third.Parent != first.ID {
		t.Fatalf("%v: %+v, then %+v and %+v", err, found, second, third)
	}
	want := "checkpoint-created before-tool,checkpoint-created manual,checkpoint-created restore,checkpoint-restored before-tool,checkpoint-created manual"
	if got := strings.Join(events, ","); got != want {
		t.Fatal(got)
	}
	_, err = l.store.Restore(t.Context(), "nothing")
	if _, ok := errors.AsType[*checkpoint.NotFoundError](err); !ok {
		t.Fatal(err)
	}
	for _, bad := range []checkpoint.Details{{Reason: "whim"}, {Parent: "a b"}, {Summary: strings.Repeat("x", 1<<16+1)}} {
		if _, err := l.store.Create(t.Context(), bad); err == nil {
			t.Errorf("%.80v was taken", bad)
		}
	}
}

func TestPruningKeepsTheLatestAndFreesRoom(t *testing.T) {
	inEachUserland(t, func(t *testing.T, l lab) {
		for i, reason := range []checkpoint.Reason{checkpoint.Manual, checkpoint.BeforeTool, checkpoint.BeforeTool, checkpoint.BeforeTool} {
			label := string(rune('a' + i))
			l.Sh("echo " + label + " >file")
			l.create(checkpoint.Details{Reason: reason, Label: label})
		}
		removed, err := l.store.Prune(t.Context(), checkpoint.PruneOptions{Reasons: []checkpoint.Reason{checkpoint.BeforeTool}, Keep: 1})
		if err != nil || len(removed) != 2 || l.labels() != "a d" {
			t.Fatalf("%v: %v are left", err, l.labels())
		}
		const objects = "find ~ -path '*/objects/??/*' | wc -l"
		l.Expect(objects, "4")
		l.restore("a")
		l.Expect("cat file", "a")
		if _, err := l.store.Prune(t.Context(), checkpoint.PruneOptions{}); err != nil {
			t.Fatal(err)
		}
		l.Expect(objects, "0")
		l.restore(l.save())
		l.Expect("cat file", "a")
	})
}

func TestACrashLeavesTheStoreUsable(t *testing.T) {
	inEachUserland(t, func(t *testing.T, l lab) {
		l.Sh("echo 1 >a")
		l.create(checkpoint.Details{Label: "first"})
		l.Sh(`cd "$(find ~ -name .checkpoints)"; touch index.lock; ln -s 99999999 holder; echo junk >index; printf '0123456789ab 01' >>log; : >last`)
		l.Sh("echo 2 >a")
		l.create(checkpoint.Details{Label: "second"})
		if got := l.labels(); got != "first second" {
			t.Fatal(got)
		}
		l.restore("first")
		l.Expect("cat a", "1")
	})
}

func TestManyStoresShareAWorkspace(t *testing.T) {
	inEachUserland(t, func(t *testing.T, l lab) {
		l.Sh("touch a")
		var all sync.WaitGroup
		for range 4 {
			all.Go(func() {
				if _, err := checkpoint.New(l, checkpoint.Options{}).Create(t.Context(), checkpoint.Details{Label: "x"}); err != nil {
					t.Error(err)
				}
			})
		}
		if all.Wait(); l.labels() != "x x x x" {
			t.Fatal(l.labels())
		}
	})
}

func TestAStoreInsideTheWorkspaceLeavesItselfOut(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.Home = l.Dir
	l.Sh("touch a")
	if first, second := l.create(checkpoint.Details{}), l.create(checkpoint.Details{}); first.Tree != second.Tree {
		t.Fatal("the tree changed")
	}
}

func TestFilesThatTheHostLendsAreNotCopied(t *testing.T) {
	t.Parallel()
	host, l := newLab(t), newLab(t)
	host.Sh("git init -q; head -c 200000 /dev/urandom >large; echo 1 >a; git add .; git commit -qm a")
	l.UseBusyBox()
	l.Sh("git clone -q --shared '" + host.Dir + "' .; echo 2 >a")
	saved := l.save()
	l.Expect("find ~ -type f -size +100k", "")
	l.Sh("rm -rf .git a large")
	l.restore(saved)
	l.Expect("cat a; wc -c <large", "2\n200000")

	l.Sh("rm large")
	host.Sh("rm -rf .git")
	if _, err := l.store.Restore(t.Context(), saved); err == nil {
		t.Fatal("it was restored without the repository")
	}
	l.Expect("ls", "a")
}
