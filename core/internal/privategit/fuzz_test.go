package privategit

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

func FuzzRefs(f *testing.F) {
	a, b := strings.Repeat("a", 40), strings.Repeat("b", 64)
	f.Add("# pack-refs with: peeled\n"+a+" refs/heads/main\n^"+a+"\n", "heads/x/y", b+"\n", "ref: refs/heads/main\n",
		a+" "+a+" A <a> 1 +0000\tcommit: one\n"+a+" "+b+" A <a> 2 +0000\tcheckout: moving from "+a+" to main\n")
	f.Add(a+" HEAD", "stash", "ref: refs/stash", b, "")
	for _, name := range []string{"heads/a/-x", "heads/a/HEAD", "heads/a/@", "tags/" + strings.Repeat("x", 250), "heads/a\n" + b + " b/c", "heads/a.lock"} {
		f.Add("", name, a, "", "")
	}
	f.Fuzz(func(t *testing.T, packed, looseName, loose, head, log string) {
		d := &Dir{Folder: t.TempDir()}
		if !filepath.IsLocal(looseName) {
			looseName = "x"
		}
		write := func(name, content string) {
			// Not every name is one that a file can have.
			_ = os.MkdirAll(filepath.Dir(name), 0o777)
			_ = os.WriteFile(name, []byte(content), 0o666)
		}
		write(d.file(seedName), "")
		for name, content := range map[string]string{"packed-refs": packed, "refs/" + looseName: loose, "HEAD": head, "logs/HEAD": log, "logs/refs/stash": log} {
			write(d.file(sharedName, name), content)
		}
		_, now, err := d.readRefs()
		if err != nil {
			t.Fatalf("a broken ref keeps the others from the host: %v", err)
		}
		name, id := "refs/"+looseName, strings.TrimSpace(loose)
		if git.ValidRef(name) && git.IsID(id) && len(loose) <= maxRefFile && files.Exists(d.file(sharedName, name)) && now[name] != id {
			t.Errorf("%q is lost: %q", name, now)
		}
		for name, id := range now {
			if !git.IsID(id) {
				t.Errorf("%q is %q, which would be an argument of git's", name, id)
			}
		}
		if again := parseRefs(now.format()); !maps.Equal(again, now) {
			t.Errorf("%q was read back as %q", now, again)
		}
	})
}
