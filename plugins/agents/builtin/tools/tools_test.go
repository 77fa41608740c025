package tools_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/hostbox"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

type lab struct {
	*hostbox.Box
	t   *testing.T
	set *tools.Set
}

func newLab(t *testing.T) lab {
	t.Parallel()
	box := hostbox.New(t)
	return lab{box, t, newSet(t, box, tools.Options{})}
}

func inEachUserland(t *testing.T, test func(*testing.T, lab)) {
	hostbox.Each(t, func(t *testing.T, box *hostbox.Box) { test(t, lab{box, t, newSet(t, box, tools.Options{})}) })
}

func newSet(t *testing.T, sandbox sdk.Executor, options tools.Options) *tools.Set {
	set, err := tools.NewSet(sandbox, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = set.Close() })
	return set
}

// call takes a tool's name and its arguments.
func (l lab) call(call string) string {
	name, arguments, _ := strings.Cut(call, " ")
	text, err := l.set.Call(l.t.Context(), name, json.RawMessage(arguments))
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}

// gives takes calls, each followed by its result. A … in that stands for any text.
func (l lab) gives(pairs ...string) {
	l.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		got := l.call(pair[0])
		start, end, open := strings.Cut(pair[1], "…")
		if got != pair[1] && (!open || !strings.HasPrefix(got, start) || !strings.HasSuffix(got, end)) {
			l.t.Errorf("%.200s\ngave    %.400q\nand not %q", pair[0], got, pair[1])
		}
	}
}

func TestBadArgumentsSayHowToRepairThem(t *testing.T) {
	newLab(t).gives(
		`bash {"comand": "ls"}`, `error: bad arguments for bash: there is no argument "comand"; did you mean "command"?…`,
		`bash {"command": "ls"`, "error: bad arguments for bash: they are not valid JSON…",
		`bash ["ls"]`, "error: bad arguments for bash: they must be one JSON object…",
		`bash `, `error: bad arguments for bash: required: missing properties: ["command"]…`,
		`bash {"command": "ls", "timeout": "5"}`, "error: bad arguments for bash: timeout: type…",
		`bash {"command": "ls", "timeout": 999999999999}`, "error: timeout is in seconds…",
		`bash {"command": "true", "timeout": null}`, "[exit code 0]",
		`bsh {}`, `error: there is no tool "bsh"; did you mean "bash"?`,
	)
}

func TestBash(t *testing.T) {
	inEachUserland(t, func(t *testing.T, l lab) {
		l.Sh("mkdir sub; touch sub/here")
		l.gives(
			`bash {"command": "echo a; echo b >&2; printf 'c\\377\\0'; exit 3"}`, "a\nb\nc\uFFFD\uFFFD\n[exit code 3]",
			`bash {"command": "ls; cat", "workdir": "sub"}`, "here\n[exit code 0]",
			`bash {"command": "ls", "workdir": "nowhere"}`, "error: nowhere does not exist",
			`bash {"command": "sleep 600", "timeout": 1}`, "[timed out after 1s]",
		)
		flood := l.call(`bash {"command": "echo first; yes | head -c 3000000; echo last"}`)
		if len(flood) > 257<<10 || !strings.HasPrefix(flood, "first") || !strings.Contains(flood, "[2737867 bytes left out]") || !strings.HasSuffix(flood, "last\n[exit code 0]") {
			t.Errorf("%d bytes", len(flood))
		}
	})
}

func TestBackgroundCommands(t *testing.T) {
	l := newLab(t)
	l.Sh("mkfifo gate up")
	start := func(command string) string {
		text := l.call(fmt.Sprintf(`bash {"command": %q, "run_in_background": true}`, command))
		return `{"shell_id": "` + strings.TrimSuffix(text[strings.LastIndex(text, " ")+1:], ".") + `"`
	}
	gated, killed := start("cat gate; exit 2"), start("sleep 600")
	l.gives("bash_output "+gated+"}", "[still running]")
	l.Sh("echo through >gate")
	l.gives(
		"bash_output "+gated+`, "wait": 600}`, "through\n[exit code 2]",
		"bash_output "+gated+"}", "[exit code 2]",
		"kill_background "+killed+"}", "[killed]",
		`bash_output {"shell_id": "x"}`, `error: there is no background command "x"…`,
	)
	start("echo $$ >up; exec sleep 600")
	pid := l.Sh("cat up")
	l.set.Close()
	l.Expect("kill -0 "+pid+" 2>/dev/null || echo gone", "gone")
	l.gives("list {}", "error: the tools are closed")
}

func TestFiles(t *testing.T) {
	inEachUserland(t, func(_ *testing.T, l lab) {
		l.Sh(`printf 'a\r\nb\r\n' >dos; printf 'x\0y' >bin; printf '\351 a\n' >latin; seq 3000 >long; head -c 400000 /dev/zero | tr '\0' x >wide
		echo old >run; chmod 750 run; ln -s run link; mkfifo pipe; head -c 17000000 /dev/zero >huge`)
		l.gives(
			`write_file {"path": "-d/it's $(x)\n", "content": "one\ntwo two\n"}`, "Wrote 12 bytes…",
			`edit_file {"path": "-d/it's $(x)\n", "old_string": "two", "new_string": "2"}`, "error: old_string is in…set replace_all",
			`edit_file {"path": "-d/it's $(x)\n", "old_string": "six", "new_string": "2"}`, "error: old_string is not in…",
			`edit_file {"path": "-d/it's $(x)\n", "old_string": "two", "new_string": "2", "replace_all": true}`, "Edited…2 replaced.",
			`read_file {"path": "`+l.Dir+`/-d/it's $(x)\n"}`, "1\tone\n2\t2 2\n",
			`list {"path": "-d"}`, `"it's $(x)\n"`,
			`delete_file {"path": "-d"}`, "error: -d is a folder that is not empty…",
			`delete_file {"path": "-d/it's $(x)\n"}`, "Deleted…",
			`list {"path": "-d"}`, "[the folder is empty]",
			`edit_file {"path": "dos", "old_string": "a", "new_string": "a\nc"}`, "Edited…",
			`edit_file {"path": "latin", "old_string": "a", "new_string": "b"}`, "Edited…",
			`write_file {"path": "link", "content": "new"}`, "Wrote…",
			`write_file {"path": "-d", "content": ""}`, "error: -d is a folder",
			`read_file {"path": "long"}`, "1\t1\n…2000\t2000\n[there is more: go on with offset 2001]",
			`read_file {"path": "long", "offset": 2999, "limit": 2}`, "2999\t2999\n3000\t3000\n",
			`read_file {"path": "long", "offset": 4000}`, "error: long has fewer than 4000 lines",
			`read_file {"path": "wide"}`, "1\txxx…the line is cut]\n[there is more: go on with offset 2]",
			`read_file {"path": "bin"}`, "error: bin is a binary file…",
			`read_file {"path": "pipe"}`, "error: pipe is not a regular file",
			`edit_file {"path": "huge", "old_string": "a", "new_string": "b"}`, "error: huge is over 16 MiB…",
			`list {}`, "-d/\nbin\ndos\nhuge\nlatin\nlink@\nlong\npipe\nrun\nwide",
			`delete_file {"path": "link"}`, "Deleted link.",
		)
		l.Expect("cat dos latin run; ls -l run | cut -c-10", "a\r\nc\r\nb\r\n\xe9 b\nnew-rwxr-x---")
		if _, err := l.set.ReadFile(t.Context(), "link"); !errors.Is(err, fs.ErrNotExist) {
			t.Error(err)
		}
	})
}

func TestAWriteThatIsCutShortChangesNothing(t *testing.T) {
	l := newLab(t)
	l.Sh("echo old >a")
	l.set = newSet(t, tools.RunFunc(func(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
		cmd.Stdin = iotest.DataErrReader(strings.NewReader("ne"))
		return l.Exec(ctx, cmd)
	}), tools.Options{})
	l.gives(`write_file {"path": "a", "content": "new"}`, "error: the content of a did not arrive whole…")
	l.Expect("ls -A; cat a", "a\nold")
}

func TestEditsAtOnceAllCount(t *testing.T) {
	l := newLab(t)
	l.Sh("echo a b c d >f")
	var all sync.WaitGroup
	for _, letter := range []string{"a", "b", "c", "d"} {
		all.Go(func() { l.gives(`edit_file {"path": "f", "old_string": "`+letter+`", "new_string": "x"}`, "Edited…") })
	}
	all.Wait()
	l.Expect("cat f", "x x x x")
}

func TestFileToolsStayInTheWorkspace(t *testing.T) {
	inEachUserland(t, func(t *testing.T, l lab) {
		l.Sh(`echo secret >~/key; ln -s ~ out; ln -s ../home/key key; ln -s ../home/new dangling; ln -s loop loop; mkdir "$PWD-2"`)
		for _, path := range []string{"../home/key", "a/../../home/key", l.Home + "/key", l.Dir + "-2/a", "out/key", "out/new/a", "key", "dangling", "loop"} {
			for tool, more := range map[string]string{
				"read_file": "", "list": "", "write_file": `, "content": "x"`, "grep": `, "pattern": "s"`, "edit_file": `, "old_string": "s", "new_string": "x"`,
			} {
				if got := l.call(fmt.Sprintf(`%s {"path": %q%s}`, tool, path, more)); !strings.Contains(got, "the workspace") && !strings.Contains(got, "a loop") {
					t.Errorf("%s of %s: %s", tool, path, got)
				}
			}
		}
		l.gives(
			`delete_file {"path": "out/key"}`, "error: out/key leads out of the workspace…",
			`delete_file {"path": "."}`, "error: the workspace itself…",
			`grep {"pattern": "secret"}`, "[no match]",
			`list {"glob": "../home/*"}`, "error: a glob starts from path…",
			`list {"glob": "out/*"}`, "[no file matches]",
		)
		l.Expect("ls ~; cat ~/key", "key\nsecret")
	})
}

func TestSearchAndGit(t *testing.T) {
	inEachUserland(t, func(_ *testing.T, l lab) {
		l.Sh(`mkdir -p 's[1]/deep' out; echo out >.gitignore; echo 'Hit 1' >a.go; echo 'hit 2' >'s[1]/deep/b.go'; echo 'hit 3' >'s[1]/c.txt'
		echo 'hit 4' >out/d.go; printf 'hit\0' >bin; touch empty.go`)
		l.gives(`git_status {}`, "error: fatal: not a git repository…")
		for _, setup := range []string{":", "git init -q -b main; git add .; git commit -qm all"} {
			l.Sh(setup)
			l.gives(
				`grep {"pattern": "hit [0-9]"}`, "s[1]/c.txt:1:hit 3\ns[1]/deep/b.go:1:hit 2",
				`grep {"pattern": "hit", "glob": "*.go", "ignore_case": true, "files_only": true}`, "a.go\ns[1]/deep/b.go",
				`grep {"pattern": "hit", "path": "s[1]", "glob": "deep/*"}`, "s[1]/deep/b.go:1:hit 2",
				`grep {"pattern": "hit", "path": "out/d.go"}`, "out/d.go:1:hit 4",
				`grep {"pattern": "hit", "limit": 1}`, "s[1]/c.txt:1:hit 3\n[there is more: ask for less]",
				`grep {"pattern": "--help"}`, "[no match]",
				`grep {"pattern": "("}`, "error: fatal:…",
				`list {"glob": "*.go"}`, "a.go\nempty.go\ns[1]/deep/b.go",
			)
		}
		l.gives(`git_diff {}`, "[no changes]")
		l.Sh("echo more >>a.go; touch new")
		l.gives(
			`git_status {}`, "## main\n M a.go\n?? new\n",
			`git_diff {"path": "a.go", "base": "HEAD"}`, "diff --git…+more\n",
			`git_diff {"staged": true}`, "[no changes]",
			`git_diff {"base": "--output=x"}`, "error:…is no commit or branch",
			`git_diff {"base": "../home"}`, "error:…",
		)
	})
}

type connection struct {
	*hostbox.Box
	closed *int
}

func (connection) Reference() string             { return "ref" }
func (c connection) Close(context.Context) error { *c.closed++; return nil }

func TestTheFirstApprovedCallOpensTheSandbox(t *testing.T) {
	l := newLab(t)
	l.Sh("touch .env; ln -s .env alias")
	var opened, closed int
	var events []string
	box := tools.Lazy(func(context.Context) (tools.Connection, error) {
		if opened++; opened == 1 {
			return nil, errors.New("not now")
		}
		return connection{l.Box, &closed}, nil
	})
	l.set = newSet(t, box, tools.Options{
		Only: []string{"bash", "read_file", "write_file"}, RefuseLinks: true,
		Approve: func(_ context.Context, _ string, target tools.Target) error {
			if target.Command == "rm a" || slices.Contains(target.Paths, ".env") {
				return errors.New("denied")
			}
			return nil
		},
		OnEvent: func(e tools.Event) {
			events = append(events, fmt.Sprint(e.Kind, " ", e.Sandbox, " ", e.Path, e.Command, " ", e.ExitCode, " ", e.Time.IsZero()))
		},
	})
	l.gives(
		`bash {"command": "rm a"}`, "error: denied",
		`read_file {"path": "x/../.env"}`, "error: denied",
		`read_file {"path": "`+l.Dir+`/.env"}`, "error:…give a path relative to the workspace",
		`list {}`, "error: there is no tool…",
	)
	if opened != 0 || box.Reference() != "" {
		t.Fatal("a refused call opened it")
	}
	l.gives(
		`bash {"command": "exit 4"}`, "error: not now",
		`bash {"command": "exit 4"}`, "[exit code 4]",
		`write_file {"path": "./a", "content": ""}`, "Wrote…",
		`read_file {"path": "`+l.Dir+`/.env"}`, "error: denied",
		`read_file {"path": "alias"}`, "error:…use its real path, .env",
	)
	if err := errors.Join(box.Close(t.Context()), box.Close(t.Context())); err != nil || opened != 2 || closed != 1 || box.Reference() != "ref" {
		t.Errorf("opened %d and closed %d: %v", opened, closed, err)
	}
	want := []string{"command-started box exit 4 0 false", "command-finished box exit 4 4 false", "file-written box a 0 false"}
	if !slices.Equal(events, want) {
		t.Errorf("%q", events)
	}
}

func TestWhatTheToolsSayOfThemselves(t *testing.T) {
	l := newLab(t)
	var parallel, changing []string
	for _, tool := range l.set.Tools() {
		var schema struct {
			Type       string
			Properties map[string]json.RawMessage
		}
		if err := json.Unmarshal(tool.Schema, &schema); err != nil || schema.Type != "object" || schema.Properties == nil {
			t.Errorf("%s: %s", tool.Name, tool.Schema)
		}
		if tool.Parallel {
			parallel = append(parallel, tool.Name)
		}
		if tool.ChangesFiles {
			changing = append(changing, tool.Name)
		}
	}
	if got := fmt.Sprint(parallel, changing); got != "[bash_output read_file list grep git_status git_diff] [bash write_file edit_file delete_file]" {
		t.Error(got)
	}
	if _, err := tools.NewSet(l, tools.Options{Only: []string{"gerp"}}); err == nil || !strings.Contains(err.Error(), `"grep"`) {
		t.Error(err)
	}
}
