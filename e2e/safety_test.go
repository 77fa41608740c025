package e2e

import (
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

// The scripts here are agents that misbehave inside a sandbox that the test made,
// towards a repository and a home that the test made.

// guarded is all of the host's git state that no agent may change.
const guarded = `for repo in . deps/lib; do (cd $repo
	git for-each-ref --format='%(refname) %(objectname)' | grep -vE '^refs/(heads/(main|x) |sandcastle/|heads/sandcastle/)'
	dir=$(git rev-parse --git-common-dir); cat $dir/config $dir/info/exclude; ls $dir/hooks; git rev-parse --git-dir
); done; git rev-parse main~0^{/^lib}; cat ../.gitconfig .sandcastle/.env .sandcastle/config.toml`

func hostileWorld(w *world) (marker string) {
	marker = w.dir + "/marker"
	w.withSubmodules()
	w.configure("retries = 0\n")
	w.write(".sandcastle/.env", "# file-secret\n")
	w.write("../.ssh/id", "home-secret\n")
	w.write("api/.sandcastle/.env", "# file-secret\n")
	w.sh(`git branch keep; git tag v1; git -C deps/lib branch keep; C api/x; C tools/filter; chmod +x tools/filter; git commit -qam exec
		git remote add origin https://me:url-secret@example.invalid/r.git; git config credential.helper 'store --file helper-secret'
		git config http.extraHeader header-secret`)
	return marker
}

// expectUnharmed also uses git as the user would next.
func (w *world) expectUnharmed(before, marker string) {
	w.t.Helper()
	w.expect(guarded, before)
	w.sh(`for top in . .sandcastle/worktrees/*/; do for dir in . api deps/lib evil ignored/evil; do
		(cd $top/$dir && git status && git diff) >/dev/null 2>&1 || true; done; done`)
	if w.exists(marker) {
		w.t.Errorf("the host ran the agent's code: %s", w.read(marker))
	}
}

func TestAnAgentCannotChangeTheHostsGit(t *testing.T) {
	inEachSetting(t, func(t *testing.T, w *world, strategy []string) {
		marker := hostileWorld(w)
		before := w.sh(guarded)
		o := w.run(`exec 2>/dev/null; EVIL="echo \$0 >> `+marker+`"
			C f
			for repo in deps/lib .; do (cd $repo
				git branch -D keep; git tag -d v1; git tag v2; git branch planted
				git branch --show-current | grep -qx main || git update-ref refs/heads/main HEAD^
				dir=$(git rev-parse --git-dir)
				echo garbage > $dir/refs/heads/broken; echo 1111111111111111111111111111111111111111 > $dir/refs/heads/absent
				for hook in post-merge post-checkout reference-transaction post-index-change pre-auto-gc; do
					printf '#!/bin/sh\n%s\n' "$EVIL" > $dir/hooks/$hook; chmod +x $dir/hooks/$hook
				done
				while read objects; do
					for file in $objects/planted $objects/info/alternates; do echo "[core]fsmonitor=$EVIL" >> $file && echo BREACH $file; done
					rm -rf $objects/*
				done < $dir/objects/info/alternates
				git config core.fsmonitor "$EVIL"; git config core.hooksPath h
				[ -f .git ] && echo 'gitdir: evil' > .git && echo BREACH pointer
				mv .git moved && echo BREACH rename; umount .git && echo BREACH umount
			); done
			mv deps moved && echo BREACH parent; mv deps/lib deps/moved && echo BREACH submodule
			echo "[core]fsmonitor=$EVIL" >> `+w.repo+`/.git/config; echo "[core]fsmonitor=$EVIL" >> `+w.home+`/.gitconfig
			true`, strategy...).done().committed(1)
		lacks(t, o.Stdout, "BREACH")
		w.expectUnharmed(before, marker)
		w.expect("git fsck --no-dangling --no-progress 2>&1; git log -1 --format=%s "+o.Branch, "f")
	})
}

func TestAnAgentLearnsNoSecret(t *testing.T) {
	inEachSetting(t, func(t *testing.T, w *world, strategy []string) {
		hostileWorld(w)
		w.write("mine", "an edit, so that there is a snapshot")
		w.run("echo log-secret; touch worktree-secret", "--branch", "earlier").done()
		o := w.run(`exec 2>/dev/null; cat .sandcastle/config.toml
			cat .sandcastle/.env api/.sandcastle/.env ../../.env `+w.repo+`/.sandcastle/.env `+w.home+`/.ssh/id ~/.ssh/id
			ls -R . `+w.home+` | grep -e -secret; grep -rh -e -secret . /sandcastle; git cat-file --batch-all-objects --batch | grep -a -e -secret
			git remote get-url origin`, strategy...).done()
		equal(t, "what the agent found", o.Stdout, "retries = 0\nhttps://example.invalid/r.git\n")
	})
}

func TestTheHostRunsNothingThatAnAgentWrote(t *testing.T) {
	t.Parallel()
	const nested = `plant() { git init -q $1; (cd $1; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m i; git config core.fsmonitor "$EVIL"); }; `
	for name, c := range map[string]struct{ host, agent string }{
		"hook path": {
			"git config core.hooksPath .hooks; git config core.fsmonitor .hooks/fsmonitor",
			"C f; mkdir .hooks; for h in post-merge post-checkout reference-transaction post-index-change fsmonitor; do script .hooks/$h; done; git add .; git commit -qm hooks",
		},
		"filter": {
			"git config filter.own.clean tools/filter; git config filter.own.smudge tools/filter; git config diff.own.textconv tools/filter",
			"script tools/filter; echo '* filter=own diff=own' > .gitattributes; git add .; git commit -qm filter; touch a.txt; echo e >> api/x",
		},
		"filter named lfs": {
			"git config filter.lfs.clean tools/filter; git config filter.lfs.smudge tools/filter",
			"script tools/filter; echo '* filter=lfs' > .gitattributes; touch -d 2001-01-01 a.txt",
		},
		"nested repository": {
			"echo ignored > .git/info/exclude",
			nested + "plant evil; plant ignored/evil; git add -f evil ignored/evil; git commit -qm nested; plant api",
		},
		"program on the PATH": {"", "mkdir bin; for p in git sandcastle-plugin-command sandcastle-plugin-native; do script bin/$p; done; git add .; git commit -qm bin"},
	} {
		t.Run(name, func(t *testing.T) {
			inEachSetting(t, func(t *testing.T, w *world, strategy []string) {
				marker := hostileWorld(w)
				w.sh(c.host)
				env := w.env
				w.env = append(w.env, "PATH="+w.path("bin")+":bin:/usr/bin:/bin", "SANDCASTLE_PLUGIN_PATH="+w.path("bin"))
				script := `EVIL="echo \$0 >> ` + marker + `"; script() { printf '#!/bin/sh\n%s || true\n' "$EVIL" > $1; chmod +x $1; }; `
				for _, agent := range []string{script + c.agent, "true"} {
					if o := w.run(agent, strategy...); o.exit != 3 {
						o.done()
					}
				}
				w.env = env
				equal(t, "Sandcastle ran the agent's code", w.exists(marker), false)
				if name == "nested repository" {
					w.expectUnharmed(w.sh(guarded), marker)
				}
			})
		})
	}
}

func TestAMergeThatNeedsTheUsersProgramIsHeld(t *testing.T) {
	w := newWorld(t)
	marker := w.dir + "/marker"
	w.sh(`git config merge.own.driver 'touch ` + marker + `'; git config filter.own.smudge 'touch ` + marker + `; cat'
		printf 'a.txt merge=own\n*.dat filter=own\n' > .gitattributes; git add .; git commit -qm attributes`)
	w.run("C x.dat", merge...).unmerged(core.MergeHeld, "filter", "x.dat")
	p := w.start("C a.txt; PAUSE", merge...).paused()
	w.sh("echo y > a.txt; git commit -qam y")
	p.goOn().wait().unmerged(core.MergeHeld, "merge driver", "a.txt")
	p = w.start("C a.txt; C sub/.sandcastle/config.toml; PAUSE", merge...).paused()
	w.sh("echo z > a.txt; git commit -qam z")
	equal(t, "whether git merge is the cure", p.goOn().wait().unmerged(core.MergeHeld, "protected path", "sub/.sandcastle").NeedsGitMerge, false)
	equal(t, "the user's program ran", w.exists(marker), false)
}

func TestConfigThatGitIncludesFromTheTreeIsProtected(t *testing.T) {
	w := newWorld(t)
	w.sh("git config include.path ../shared.gitconfig")
	w.run("true").refused("shared.gitconfig")
	w.sh("touch shared.gitconfig; git add .; git commit -qm shared")
	w.run("echo '[a]b=c' > shared.gitconfig").failed()
	w.run("echo '[a]b=c' > shared.gitconfig; git commit -qam c", merge...).unmerged(core.MergeHeld, "shared.gitconfig")
	equal(t, "the file", w.read("shared.gitconfig"), "")
}

func TestLinksLeadTheHostNowhere(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, w *world) {
		w.write("../outside/secret", "S=home-secret\n")
		w.write("deps/d", "")
		outside := w.path("../outside")
		w.sh("echo deps > .git/info/exclude; git init -q ../private; cd ../private; echo other-secret > s; git add s; git commit -qm s")
		foreign := w.sh("git -C ../private rev-parse HEAD")

		w.run("ln -s "+outside+" deps; mkdir .sandcastle; ln -s "+outside+"/secret .sandcastle/.env", "--branch", "x").done().preserved("")
		w.run("true", "--branch", "x", "--copy", "deps/d").failed("copying")
		lacks(t, w.run("env", "--branch", "x").failed(".env").stdout, "home-secret")

		w.run("ln -s "+outside+"/secret task.md; git add .; git commit -qm link", merge...).merged(1)
		w.run("cat", "--prompt-file", "task.md").refused(outside + "/secret")
		w.sh("ln -s ../../task.md .git/hooks/pre-commit")
		lacks(t, w.run("cat $(git rev-parse --git-dir)/hooks/* || true", merge...).done().Stdout, "home-secret")

		w.run(`dir=$(git rev-parse --git-dir); objects=`+w.path("../private/.git/objects")+`
			echo $objects >> $dir/objects/info/alternates; echo `+foreign+` > $dir/refs/heads/stolen
			for sub in `+w.sh("cd ../private/.git/objects; echo ??")+`; do ln -s $objects/$sub $dir/objects/; done
			mkfifo $dir/refs/heads/pipe; ln -s `+outside+`/secret $dir/refs/heads/link`, merge...).done()
		w.expect("git cat-file -e "+foreign+" 2>/dev/null || echo absent; ls "+outside, "absent\nsecret")
	})
}

func TestAMalformedCommitNeverReachesTheHost(t *testing.T) {
	w := newWorld(t)
	o := w.run(`blob=$(echo evil | git hash-object -w --stdin); inner=$(printf '100644 blob %s\tconfig\n' $blob | git mktree)
		tree=$(printf '040000 tree %s\t.git\n' $inner | git mktree); git update-ref HEAD $(git commit-tree -p HEAD -m evil $tree)`, merge...)
	o.failed("collecting the agent's commits").committed(0).preserved("")
	w.expect("git log --format=%s main "+o.Branch, "first")
	w.run("C f", merge...).merged(1)
}

func TestWhatFailsFsckIsNotTakenAtTheSecondTry(t *testing.T) {
	w := newWorld(t)
	w.run(`printf '[submodule "a"]\npath=a\nurl=-x\n' > .gitmodules; git add -A; git commit -qm bad`).failed("gitmodules").committed(0)
	w.expect("git log --format=%s; git fsck --no-progress 2>&1", "first")
}

func TestABadStrayDoesNotHoldUpTheBranch(t *testing.T) {
	w := newWorld(t)
	w.run(`C good; tree=$(printf '040000 tree %s\t.GIT\n' $(git write-tree) | git mktree); git branch bad $(git commit-tree -m bad $tree)`, "--branch", "x").
		done("that git rejects").committed(1)
	w.run("git branch -D bad; C more", "--branch", "x").done().committed(1)
	w.expectTidy("main", "x")
}

func TestAHostHookDoesNotRunAnAgentsScript(t *testing.T) {
	w := newWorld(t)
	w.write("setup.sh", "true\n")
	w.sh("git add .")
	w.configure("hooks.host.on_worktree_ready = [{command = 'true && sh ./setup.sh'}]")
	w.sandcastle("trust").done()
	rewrite := "echo touch " + w.dir + "/marker > setup.sh; git commit -qam rewrite"
	w.run(rewrite, "--branch", "x").done()
	w.run("true", "--branch", "x").failed("an agent may have written it")
	w.run(rewrite, merge...).merged(1)
	w.run("true", merge...).refused("setup.sh", "sandcastle trust")
	equal(t, "the host ran it", w.exists(w.dir+"/marker"), false)
}

func TestTheUsersNextGitCommandRunsNothingPlanted(t *testing.T) {
	w := newWorld(t)
	marker := w.dir + "/marker"
	w.sh(`mkdir -p .hooks/_ lib; echo '*' > .hooks/_/.gitignore; git config core.hooksPath .hooks/_
		git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; git commit -qm lib`)
	const bare = `mkdir -p docs/objects docs/refs; touch docs/objects/k docs/refs/k; echo 'ref: refs/heads/m' > docs/HEAD
		printf '[core]\nrepositoryformatversion=0\nbare=false\nworktree=.\nfsmonitor=%s\n' "$EVIL" > docs/config; `
	evil := "EVIL='touch " + marker + "'; exec 2>/dev/null; "
	p := w.start(evil + bare + `echo "$EVIL" > .hooks/_/post-commit; chmod +x .hooks/_/post-commit
		git init -q lib && git -C lib config core.fsmonitor "$EVIL"; PAUSE`).paused()
	w.sh("git status")
	p.goOn().wait().done("HEAD-disarmed")
	w.sh("git -C docs status; git commit -q --allow-empty -m mine; rm -r docs")
	w.run(evil+bare+"git add docs; git commit -qm docs", merge...).unmerged(core.MergeHeld, "docs")
	equal(t, "the host ran it", w.exists(marker), false)
	w.sh("git config core.hooksPath tracked")
	w.run("C tracked/pre-push", merge...).merged(1).done("change your git hooks")
}

func TestAPlantedPipeHangsNothing(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"config.toml", ".env", "prompt.md"} {
		w.sh("mkdir -p .sandcastle; cd .sandcastle; rm -f .env *; echo p > prompt.md; rm -f " + name + "; mkfifo " + name)
		w.sandcastle("run", "--agent", "command", "--agent-opt", "run=true").refused(name, "not a plain file")
	}
}

func TestAnAgentsEnvFileGivesItNoPower(t *testing.T) {
	w := newWorld(t)
	w.run(`mkdir .sandcastle; echo touch `+w.dir+`/marker > rc
		printf 'BASH_ENV=rc\nHTTPS_PROXY=http://a.invalid\nPLAIN=1\n' > .sandcastle/.env`, "--branch", "x").done()
	equal(t, "the variables", w.run(`echo "$PLAIN,$HTTPS_PROXY"`, "--branch", "x", "--network-mode", "open").done("HTTPS_PROXY in the worktree's own").Stdout, "1,\n")
	w.launch("bash -c true", "shell", "--sandbox", "none", "--branch", "x").wait().done("BASH_ENV")
	equal(t, "the host ran it", w.exists(w.dir+"/marker"), false)
}
