package install

import (
	"path/filepath"
	"testing"
)

func TestMakeInstall(t *testing.T) {
	source, moveAway := clone(t)
	prefix := filepath.Join(t.TempDir(), "my programs")
	contains(t, source.run(`make install PREFIX="$1"`, prefix), `export PATH="`+prefix+`/bin:$PATH"`)

	// Under sudo nothing is built again.
	source.env = append(source.env, "SUDO_USER=someone")
	stage := t.TempDir()
	const staged = `HOME=/home/me PATH=/usr/bin:/bin make "$1" DESTDIR="$2" 'PREFIX=~/.local'`
	source.run(`mkdir -p "$1/home/me/.local/bin"; touch "$1/home/me/.local/bin/sandcastle-plugin-theirs" share/dropped-later`, stage)
	source.run("umask 077; "+staged, "install", stage)
	source.run("rm share/dropped-later; "+staged, "install", stage)
	equal(t, "what differs", source.fail(`diff -r "$1" "$2/home/me/.local"`, prefix, stage), "Only in "+stage+"/home/me/.local/bin: sandcastle-plugin-theirs")
	equal(t, "what others cannot read", source.run(`find "$1/home/me/.local/share" ! -perm -o+r`, stage), "")
	source.run(staged, "uninstall", stage)
	equal(t, "what is left", source.run(`cd "$1"; find . -type f -o -name 'sandcastle*'`, stage), "./home/me/.local/bin/sandcastle-plugin-theirs")
	contains(t, source.fail(staged, "uninstall", stage), "has put nothing in")
	contains(t, source.fail("make install PREFIX=here"), "give an absolute path")

	moveAway()
	me := user(t, prefix+"/bin")
	me.expectWorkingSet(prefix+"/bin", bothGuests...)
	me.expectShare(prefix+"/share", "site-functions")
}
