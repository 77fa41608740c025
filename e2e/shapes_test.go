package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

func TestRepositoryShapes(t *testing.T) {
	t.Parallel()
	const history = "C dir/old; C other/file; C dir/old; git config uploadpack.allowFilter true; "
	for name, makeIt := range map[string]string{
		"linked worktree":  "git worktree add -q ../it -b it",
		"worktree config":  "git config extensions.worktreeConfig true; git worktree add -q ../it -b it; git -C ../it config --worktree a.b c",
		"shallow":          history + `git clone -q --depth 1 "file://$PWD" ../it`,
		"partial":          history + `git clone -q --filter=blob:none "file://$PWD" ../it`,
		"sparse":           history + "git clone -q . ../it; git -C ../it sparse-checkout set dir",
		"sparse index":     history + "git clone -q . ../it; git -C ../it sparse-checkout set --sparse-index dir",
		"sparse, partial":  history + `git clone -q --sparse --filter=blob:none "file://$PWD" ../it`,
		"sha256":           "git init -q --object-format=sha256 ../it; cd ../it; C a",
		"chained borrower": "git clone -qs . ../middle; git clone -qs ../middle ../it",
		"separate git dir": "git clone -q --separate-git-dir ../it.git . ../it",
		"git dir in tree":  `git clone -q . ../it; cd ../it; mv .git .bare; echo 'gitdir: .bare' > .git; echo .bare > .bare/info/exclude`,
		"split index":      "git clone -q . ../it; git -C ../it config core.splitIndex true; git -C ../it update-index --split-index",
		"line ends":        "git clone -q -c core.autocrlf=true . ../it",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.sh(makeIt)
			w.repo = w.path("../it")
			const agent = `set -e; exec 2>&1; find . -type f -not -path './.*' -exec touch {} +; git status --porcelain; git log --oneline >/dev/null
				echo $SANDCASTLE_RUN_ID > f; git add -A 2>/dev/null; git commit -qm f`
			for _, flags := range w.everyWay() {
				o := w.run(agent, flags...).done().committed(1)
				equal(t, "git's complaints", o.Stdout, "")
				equal(t, "the preserved worktree", o.PreservedWorktreePath, "")
				w.expect("git show --name-only --format= "+o.Commits[0].SHA+"; git status --porcelain", "f")
			}
		})
	}
}

func TestAnyLegalPath(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		name := "-a b,c:d=e'f\"$g`%?#\\é\nh"
		if w.container == "" {
			name += "\xff" // An engine's API is JSON.
		}
		moved := filepath.Join(w.home, name)
		must(t, os.Rename(w.repo, moved))
		w.repo = moved
		w.run("C f").merged(1)
		w.run("C 'é ; \"q'", merge...).merged(1)
		w.run("C f; touch e", "--branch", "é/$x;y").done().committed(1)
		w.run("rm e", "--branch", "é/$x;y").done()
		w.expectTidy("main", "é/$x;y")
	})
}

func TestStartedInASubfolder(t *testing.T) {
	w := newWorld(t)
	w.write("web/.sandcastle/config.toml", "strategy = 'merge-to-head'\ncopy = 'deps'")
	w.write("web/.sandcastle/prompt.md", "from web")
	w.write("web/deps/d", ", with deps")
	w.sh("echo deps > .git/info/exclude; C web/src/x; git add .; git commit -qm web")
	o := w.sandcastle("-C", "web/src", "run", "--json", "--agent", "command", "--agent-opt", "run="+prelude+"cat - web/deps/d; C f").merged(1)
	equal(t, "the agent's words", o.Stdout, "from web, with deps")
	contains(t, o.LogFilePath, w.path("web/.sandcastle/logs"))
	w.expectTidy("main")
}

func TestTheCallersGitEnvironmentAndLanguageDoNotMatter(t *testing.T) {
	w := newWorld(t)
	w.sh("echo mine > g")
	env := w.env
	w.env = append(w.env, "LANGUAGE=de", "LC_ALL=C.UTF-8", "GIT_DIR=/nowhere", "GIT_INDEX_FILE=/nowhere/index", "GIT_WORK_TREE=/")
	made, blocked := w.run("C f", "--branch", "x"), w.run("C g", merge...)
	w.repo = w.home
	w.run("true").refused("not in a git repository: change to one")
	w.env, w.repo = env, w.path("repo")
	made.done().committed(1)
	blocked.exited(3, "are in the way: g")
}

func (w *world) withSubmodules() *world {
	w.sh(`git init -q ../inner; (cd ../inner; C i)
		git init -q ../lib; (cd ../lib; C l; git submodule -q add ../inner; git commit -qm inner)
		git submodule -q add ../lib deps/lib; git commit -qm lib; git submodule -q update --init --recursive
		git -C deps/lib switch -q --detach; rm -rf ../lib ../inner`)
	return w
}

func TestSubmodulesAreFilledFromTheHost(t *testing.T) {
	inEachSetting(t, func(t *testing.T, w *world, strategy []string) {
		w.withSubmodules()
		const state = "git -C deps/lib for-each-ref; git -C deps/lib worktree list; git -C deps/lib/inner worktree list; git status --porcelain"
		before := w.sh(state)
		o := w.run("cat deps/lib/l deps/lib/inner/i; git status --porcelain; echo x > f; git add -A; git commit -qm f", strategy...).done().committed(1)
		equal(t, "the agent's words", o.Stdout, "x\nx\n")
		equal(t, "the preserved worktree", o.PreservedWorktreePath, "")
		w.expect("git show --name-only --format= "+o.Branch, "f")
		w.expect(state, before)
	})
}

func TestWorkInASubmoduleIsKept(t *testing.T) {
	w := newWorld(t).withSubmodules()
	for _, flags := range [][]string{nil, {"--branch", "x"}, append(w.isolatedFlags(), "--branch", "y")} {
		o := w.run("(cd deps/lib; C new); git commit -qam bump", flags...).done("in the submodule deps/lib").committed(1)
		w.expect("git -C deps/lib log -1 --format=%s $(git rev-parse "+o.Branch+":deps/lib); git status --porcelain", "new")
	}
	for _, flags := range [][]string{merge, w.isolatedFlags()} {
		o := w.run("cat deps/lib/inner/i > deps/lib/e", flags...).done()
		w.expect("cd "+o.preserved("deps/lib")+"; git status --porcelain; cat e", "?? e\nx")
	}
}

func TestARunInsideASubmodule(t *testing.T) {
	w := newWorld(t).withSubmodules()
	top := w.repo
	w.repo = w.path("deps/lib")
	w.sh("git switch -q main")
	w.run("C f", merge...).merged(1)
	w.run("C g").merged(1)
	w.expect("git log -2 --format=%s; git status --porcelain; git -C "+top+" log -1 --format=%s", "g\nf\nlib")
}

func TestGitLFS(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "git-lfs")
	prepare := func(w *world) {
		w.sh("git lfs install --local; git lfs track '*.bin'; echo large > old.bin; git add .; git commit -qm lfs")
	}
	t.Run("new objects reach the host", func(t *testing.T) {
		w := newWorld(t)
		prepare(w)
		w.run("touch old.bin; rm old.bin; git checkout -q old.bin; cat old.bin old.bin > new.bin; git add -A; git commit -qm new", merge...).merged(1)
		w.expect("cat new.bin; git show --name-only --format=; git show HEAD:new.bin | head -c 7; git lfs fsck >/dev/null", "large\nlarge\nnew.bin\nversion")
		w.expectTidy("main")
	})
	t.Run("from an isolated sandbox too", func(t *testing.T) {
		w := newWorld(t).withFaraway()
		prepare(w)
		equal(t, "the status", w.run("git status --porcelain; cat old.bin old.bin > new.bin; git add -A; git commit -qm new").merged(1).Stdout, "")
		w.expect("cat new.bin; git lfs fsck >/dev/null", "large\nlarge")
		w.expectTidy("main")
	})
	t.Run("a sandbox without it commits no content", func(t *testing.T) {
		w := newWorld(t).withDocker()
		prepare(w)
		o := w.run("cat old.bin; echo more >> old.bin; echo x > f; git add -A; git commit -qm f", merge...).merged(1)
		equal(t, "the file in the sandbox", o.Stdout, "large\n")
		w.expect("git show --name-only --format=; cat "+o.preserved("old.bin"), "f\nlarge\nmore")
	})
}

func TestDecodedContentIsNeverCommitted(t *testing.T) {
	w := newWorld(t)
	w.sh(`git config filter.crypt.clean 'tr a-z n-za-m'; git config filter.crypt.smudge 'tr a-z n-za-m'
		echo 'secret filter=crypt' > .gitattributes; echo plain > secret; git add .; git commit -qm secret`)
	for _, flags := range w.everyWay() {
		o := w.run("touch -d 2001-01-01 secret; echo $SANDCASTLE_RUN_ID > f; git add -A; git commit -qm f", flags...).done().committed(1)
		w.expect("git show "+o.Branch+":secret; cat secret", "cynva\nplain")
	}
}
