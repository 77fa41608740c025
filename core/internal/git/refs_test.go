package git

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

type fixture struct {
	*testing.T
	*Repo
}

func newFixture(t *testing.T, script string) fixture {
	t.Parallel()
	f := fixture{t, &Repo{Dir: t.TempDir()}}
	f.sh("git init -qb main; git config user.name U; git config user.email u@example.com; " + script)
	repo, err := Discover(t.Context(), f.Dir)
	if err != nil {
		t.Fatal(err)
	}
	return fixture{t, repo}
}

func (f fixture) sh(script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-ec", `C() { echo x >> $1; git add $1; git commit -qm $1; }; `+script)
	cmd.Dir, cmd.Env = f.Dir, []string{"PATH=/usr/local/bin:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestRefsSayWhichCommitEachLeadsTo(t *testing.T) {
	f := newFixture(t, `C a; git tag plain; git tag -m m annotated; git tag blob HEAD:a; git tag -m m of-tree HEAD^{tree}
		git update-ref refs/remotes/origin/tag annotated`)
	head := f.sh("git rev-parse HEAD")
	var want []Ref
	for _, ref := range [][2]string{
		{"heads/main", head}, {"remotes/origin/tag", head}, {"tags/annotated", head}, {"tags/blob", ""}, {"tags/of-tree", ""}, {"tags/plain", head},
	} {
		want = append(want, Ref{Name: "refs/" + ref[0], ID: f.sh("git rev-parse refs/" + ref[0]), Commit: ref[1]})
	}
	if got, err := f.Refs(t.Context()); err != nil || !slices.Equal(got, want) {
		t.Errorf(" got: %v, %v\nwant: %v", got, err, want)
	}
}

func TestHeadAndTipAgreeWithGitHoweverABranchIsStored(t *testing.T) {
	f := newFixture(t, "C a")
	for _, script := range []string{
		"true", "git pack-refs --all", "C b", "git switch -qc a/b", "git switch -q --detach main~",
		"git symbolic-ref refs/heads/alias refs/heads/main; git symbolic-ref HEAD refs/heads/alias",
	} {
		f.sh(script)
		wantBranch, wantCommit := f.sh("git branch --show-current"), f.sh("git rev-parse HEAD")
		if branch, commit, err := f.Head(t.Context()); err != nil || branch != wantBranch || commit != wantCommit {
			t.Errorf("after %s, HEAD is %q at %s (%v), want %q at %s", script, branch, commit, err, wantBranch, wantCommit)
		}
		if tip, err := f.Tip(t.Context(), BranchRef("main")); err != nil || tip != f.sh("git rev-parse main") {
			t.Errorf("after %s, main is at %s (%v)", script, tip, err)
		}
	}
}

func TestWhatIsRememberedAnswersOnlyTheSameQuestion(t *testing.T) {
	f := newFixture(t, "C a; git branch side; C b; C c; git switch -q side; C d")
	ids := strings.Fields(f.sh("git rev-parse main~2 main~ main side"))
	a, b, c, side := ids[0], ids[1], ids[2], ids[3]
	for _, tips := range [][]string{{c}, {side}, {side, c}} {
		if _, err := f.Walk(t.Context(), Range{Tips: tips, Known: []string{b}}); err != nil {
			t.Fatal(err)
		}
		for pair, want := range map[[2]string]bool{{c, b}: true, {b, c}: false, {side, b}: false, {side, a}: true} {
			if got, err := f.Contains(t.Context(), pair[0], pair[1]); err != nil || got != want {
				t.Errorf("after a walk from %v, Contains%v is %v (%v)", tips, pair, got, err)
			}
		}
	}
	for _, diff := range [][3]string{{a, c, "b c"}, {a, c, "b c"}, {b, c, "c"}, {b, side, "b d"}} {
		changes, err := f.Between(t.Context(), diff[0], diff[1])
		if got := strings.Join(Paths(changes), " "); err != nil || got != diff[2] {
			t.Errorf("got %q (%v), want %q", got, err, diff[2])
		}
		clear(changes)
	}
}

func TestATagOfATagLeadsToItsCommit(t *testing.T) {
	f := newFixture(t, `C a; git tag -m m one; git tag -m m two one; git tag -m m three two
		git tag -m m blob HEAD:a; git tag -m m of-blob blob`)
	head := f.sh("git rev-parse HEAD")
	want := map[string]string{"one": head, "two": head, "three": head, "blob": "", "of-blob": ""}
	refs, err := f.Refs(t.Context(), "refs/tags")
	if err != nil || len(refs) != len(want) {
		t.Fatalf("got %v (%v)", refs, err)
	}
	for _, ref := range refs {
		if commit := want[strings.TrimPrefix(ref.Name, "refs/tags/")]; ref.Commit != commit {
			t.Errorf("%s leads to %q, want %q", ref.Name, ref.Commit, commit)
		}
	}
}
