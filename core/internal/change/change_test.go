package change

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core/diff"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
)

// between compares what two scripts leave in a repository.
func between(t *testing.T, before, after string, o Options) (*diff.Change, []diff.Risk) {
	t.Helper()
	const commit = "\ngit add -A; git -c user.name=t -c user.email=t@localhost commit -q --allow-empty -m c\n"
	cmd := exec.Command("sh", "-ec", "git init -q; git config diff.suppressBlankEmpty true\n"+before+commit+after+commit)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	repo, err := git.Discover(t.Context(), cmd.Dir)
	if err != nil {
		t.Fatal(err)
	}
	c, risks, err := Read(t.Context(), repo, "HEAD~", "HEAD", o)
	if err != nil {
		t.Fatal(err)
	}
	return c, risks
}

func TestEachPatchGoesWithItsFile(t *testing.T) {
	t.Parallel()
	c, risks := between(t,
		`printf 'x\n\n-- a\n' > edited; echo gone > gone; echo l > link; echo m > mode; seq 50 > old`,
		`printf 'a\0' > binary; printf 'x\n\n++ b\ndiff --git a b' > edited; : > empty; rm gone; ln -sf mode link; chmod +x mode; mv old renamed; echo z > "$(printf 'z\n"é')"`,
		Options{Diffs: true, MaxDiffBytes: 1 << 20})
	const noEnd = "\\ No newline at end of file\n"
	want := &diff.Change{FileCount: 8, Added: 4, Deleted: 3, Files: []diff.File{
		{Path: "binary", Status: diff.Added, Binary: true},
		{Path: "edited", Status: diff.Modified, Added: 2, Deleted: 1, Diff: "@@ -1,3 +1,4 @@\n x\n\n--- a\n+++ b\n+diff --git a b\n" + noEnd},
		{Path: "empty", Status: diff.Added},
		{Path: "gone", Status: diff.Deleted, Deleted: 1, Diff: "@@ -1 +0,0 @@\n-gone\n"},
		{Path: "link", Status: diff.Modified, Added: 1, Deleted: 1, Diff: "@@ -1 +0,0 @@\n-l\n@@ -0,0 +1 @@\n+mode\n" + noEnd},
		{Path: "mode", Status: diff.Modified, Diff: "old mode 100644\nnew mode 100755\n"},
		{Path: "renamed", OldPath: "old", Status: diff.Renamed},
		{Path: "z\n\"é", Status: diff.Added, Added: 1, Diff: "@@ -0,0 +1 @@\n+z\n"},
	}}
	if !reflect.DeepEqual(c, want) || risks != nil {
		t.Errorf("got  %+v, %v\nwant %+v", c, risks, want)
	}
	if c, _ := between(t, "", "", Options{}); c.FileCount != 0 {
		t.Errorf("no change gave %+v", c)
	}
}

func TestWhatIsTooLongToKeepIsStillCountedAndSearched(t *testing.T) {
	t.Parallel()
	c, risks := between(t, "", `head -c 200000 /dev/zero | tr '\0' x > a; seq 9000 > b; for i in $(seq 1000); do : > f$i; done; seq -f 't.Skip(%g)' 25 > z_test.go`,
		Options{Diffs: true, MaxDiffBytes: 5000})
	a, b := c.Files[0], c.Files[1]
	if c.FileCount != 1003 || len(c.Files) != maxFiles || c.Added != 9026 {
		t.Errorf("%d files, %d listed, %d lines", c.FileCount, len(c.Files), c.Added)
	}
	if kept := len(a.Diff) + len(b.Diff); !strings.Contains(a.Diff, "x…\n") || a.DiffCut || !b.DiffCut || kept > 5000 || kept < 4900 {
		t.Errorf("kept %d and %d bytes", len(a.Diff), len(b.Diff))
	}
	if len(risks) != 1 || risks[0].Details[maxDetails] != "and 5 more" {
		t.Errorf("got %v", risks)
	}
}

func TestRisks(t *testing.T) {
	t.Parallel()
	const two = `printf 'func TestA(t *testing.T) {\n\tt.Skip()\n}\nfunc TestB(t *testing.T) {}\n' > a_test.go`
	for name, c := range map[string]struct{ before, after, want string }{
		"a test is added":       {two, `echo 'func TestC(t *T) {}' >> a_test.go`, "[]"},
		"its line is edited":    {two, `sed -i.x 's/t \*testing/tt *testing/' a_test.go; rm *.x`, "[]"},
		"it moves, skip too":    {two, `head -3 a_test.go > b_test.go; tail -1 a_test.go > c_test.go; rm a_test.go`, "[]"},
		"it is not a test file": {"", `echo 'reader.Skip(2)' > latest.go`, "[]"},
		"one replaces another":  {two, `sed -i.x s/TestB/TestC/ a_test.go; rm *.x`, "[{tests-deleted [a_test.go: TestB]}]"},
		"its file is hidden":    {two, `mv a_test.go a_test.go.off`, "[{tests-deleted [a_test.go, renamed to a_test.go.off]}]"},
		"a script is deleted":   {`mkdir tests; echo true > tests/add.sh`, `rm tests/add.sh`, "[{tests-deleted [tests/add.sh]}]"},
		"a skip is added":       {`echo 'it("adds", f)' > a.spec.ts`, `echo 'it.skip("adds", f)' > a.spec.ts`, `[{tests-skipped [a.spec.ts: it.skip("adds", f)]}]`},
		"beside Rust's code":    {`printf '#[test]\nfn a() {}\n#[test]\n' > lib.rs`, `printf '#[test]\n#[ignore]\n' > lib.rs`, "[{tests-deleted [lib.rs: #[test]]} {tests-skipped [lib.rs: #[ignore]]}]"},
		"CI and locks": {`mkdir -p .github/workflows web; seq 9 > .github/workflows/ci.yml`, `mv .github/workflows/ci.yml off.yml; echo > go.sum; echo l > web/yarn.lock`,
			"[{ci-changed [off.yml]} {lock-file-changed [go.sum web/yarn.lock]}]"},
	} {
		if _, risks := between(t, c.before, c.after, Options{}); fmt.Sprint(risks) != c.want {
			t.Errorf("%s: got %v, want %s", name, risks, c.want)
		}
	}
}

func TestConventions(t *testing.T) {
	t.Parallel()
	for what, c := range map[string]struct {
		is      func(string) bool
		yes, no []string
	}{
		"a test file": {isTestFile,
			[]string{"a_test.go", "p/test_a.py", "tests.py", "a.test.tsx", "a_spec.rb", "src/FooTest.java", "FooTests.cs", "__tests__/a.js", "a.bats"},
			[]string{"latest.go", "contest/a.py", "Latest.java", "testing.md", "SPEC.md"}},
		"a test's start": {testStart().MatchString,
			[]string{"func (s *S) TestA() {", "func ExampleA() {", "async def test_a(x):", "test('a', () => {", "it \"adds\" do", "it(`a`, f)", "@test \"a\" {", "test_a() {", "#[tokio::test]", "@Test", "[Fact]", "TEST_F(A, B) {", "public function testA()"},
			[]string{"func helper() {", "item('a')", "test = 'a'", "@TestInstance(X)", "// func TestA(t *T) {"}},
		"a skip": {isSkip,
			[]string{`t.Skipf("x")`, "@pytest.mark.xfail", "@unittest.skipIf(x)", "describe.only('a', f)", "xit('a', f)", `skip "later"`, "@Disabled", `[Fact(Skip = "x")]`, "GTEST_SKIP();",
				"//go:build ignore", "[Ignore]", "it.todo('a')", "test.fixme('a', f)", "test.failing('a', f)", "@expectedFailure", "xtest('a', f)", "fit('a', f)", "xcontext 'a' do", "pending", "TEST(A, DISABLED_B) {"},
			[]string{"list.skip(2)", "exit(1)", "fit(model)", "skip = 2", "pending := 1"}},
	} {
		for i, text := range append(c.yes, c.no...) {
			if want := i < len(c.yes); c.is(text) != want {
				t.Errorf("is %q %s? want %v", text, what, want)
			}
		}
	}
}
