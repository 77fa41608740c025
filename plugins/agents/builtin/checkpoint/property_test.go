package checkpoint_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var (
	names    = []string{"a", "b", "c", "-rf", "two words", "new\nline", `q"\`, "é*", ":(x)", ".gitattributes"}
	contents = []string{"", "1\n", "2\n", "a\r\nb\n", "\x00\xff", "$Id: 1$", "* text=auto eol=crlf ident\n"}
)

// edit makes one random change. Few names make for many swaps of file, folder and link.
func edit(random *rand.Rand, top string) error {
	path := top
	for range 1 + random.IntN(3) {
		if info, err := os.Lstat(path); err != nil || !info.IsDir() {
			_ = os.Remove(path)
			if err := os.Mkdir(path, 0o755); err != nil {
				return err
			}
		}
		path = filepath.Join(path, names[random.IntN(1+random.IntN(len(names)))])
	}
	info, err := os.Lstat(path)
	regular := err == nil && info.Mode().IsRegular()
	content := []byte(contents[random.IntN(len(contents))])
	choice := random.IntN(6)
	switch {
	case regular && choice == 0:
		return os.Chmod(path, info.Mode()^0o111)
	case regular && choice < 3:
		return os.WriteFile(path, content, 0)
	}
	if err := os.RemoveAll(path); err != nil || choice == 3 {
		return err
	}
	if choice == 4 {
		return os.Symlink([]string{"a", "..", "nowhere"}[random.IntN(3)], path)
	}
	return os.WriteFile(path, content, 0o644)
}

// treeOf reads the files without git.
func treeOf(t *testing.T, top string) map[string]string {
	tree := map[string]string{}
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == ".git" || entry.Name() == "ignored":
			return filepath.SkipDir
		case entry.Type() == fs.ModeSymlink:
			tree[path], err = os.Readlink(path)
		case !entry.IsDir():
			info, _ := entry.Info()
			content, _ := os.ReadFile(path)
			tree[path] = fmt.Sprintf("%o %q", info.Mode()&0o100, content)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestRestoreGivesBackTheExactTree(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			l, random := newLab(t), rand.New(rand.NewPCG(seed, 0))
			if seed >= 4 {
				l.UseBusyBox()
			}
			l.Sh("echo /ignored >.gitignore; mkdir ignored" + strings.Repeat("; git init -q; git config core.autocrlf true", int(seed%2)))
			var ids []string
			trees := map[string]map[string]string{}
			for step := range 16 {
				for range 1 + random.IntN(8) {
					if err := edit(random, l.Dir); err != nil {
						t.Fatal(err)
					}
				}
				l.Sh(fmt.Sprintf("echo %d >ignored/step", step))
				now, id := treeOf(t, l.Dir), ""
				if step == 0 || random.IntN(2) == 0 {
					id = l.save()
				} else {
					target := ids[random.IntN(len(ids))]
					id = l.restore(target)
					if got := treeOf(t, l.Dir); !maps.Equal(got, trees[target]) {
						t.Fatalf("step %d:\ngot  %q\nwant %q", step, got, trees[target])
					}
					l.Expect("cat ignored/step", fmt.Sprint(step))
				}
				ids, trees[id] = append(ids, id), now
			}
		})
	}
}

// BenchmarkCheckpointAfterOneEdit reports a checkpoint's cost in units of `git status`,
// which should be at most 2.
func BenchmarkCheckpointAfterOneEdit(b *testing.B) {
	l := newLab(b)
	write := func(i int, content string) {
		path := filepath.Join(l.Dir, fmt.Sprintf("pkg%d/part%d/file%d.go", i/1000, i/20, i))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			b.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			b.Fatal(err)
		}
	}
	for i := range 20_000 {
		write(i, fmt.Sprint("package p // ", i))
	}
	time.Sleep(time.Second) // Git reads again whatever is as new as its index.
	l.Sh("git init -q; echo '*.o' >.gitignore; git add .; git -c gc.auto=0 commit -qm all; sleep 1; git status")
	l.save()
	var status, saving time.Duration
	for i := 0; b.Loop(); i++ {
		write(i*997%20_000, fmt.Sprint("edited ", i))
		start := time.Now()
		if exit, err := l.Exec(b.Context(), sdk.Command{Argv: []string{"git", "--no-optional-locks", "status"}}); err != nil || exit.Code != 0 {
			b.Fatal(exit, err)
		}
		between := time.Now()
		l.create(checkpoint.Details{})
		status, saving = status+between.Sub(start), saving+time.Since(between)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(status.Seconds()*1000/float64(b.N), "ms/status")
	b.ReportMetric(saving.Seconds()*1000/float64(b.N), "ms/checkpoint")
	b.ReportMetric(float64(saving)/float64(status), "statuses/checkpoint")
}
