package e2e

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A run also removes its worktree, so the plain commands are timed both without and with that.
func BenchmarkRunWithManyFiles(b *testing.B) {
	w := newSerialWorld(b)
	for i := range 20_000 {
		w.write(fmt.Sprintf("pkg%d/file%d.go", i/100, i), strings.Repeat(fmt.Sprintf("var value%d int\n", i), 40))
	}
	for i := range 50_000 {
		w.write(fmt.Sprintf("node_modules/package%d/file%d.js", i/25, i), strings.Repeat(fmt.Sprintf("let value%d;\n", i), 50))
	}
	w.sh("echo node_modules > .gitignore; git add .; git -c gc.auto=0 commit -qm files; git gc -q")
	var ours, making, whole []time.Duration
	for b.Loop() {
		ours = append(ours, timed(func() {
			w.run("test -f node_modules/package1999/file49999.js || exit; "+oneCommit, append(merge, "--copy", "node_modules")...).done()
		}))
		made := timed(func() { w.sh("git worktree add -q --detach ../plain; cp -a node_modules ../plain/") })
		removed := timed(func() { w.sh("git worktree remove --force ../plain") })
		making, whole = append(making, made), append(whole, made+removed)
	}
	w.expect("git rev-list --count main", strconv.Itoa(b.N+2))
	report(b, median(ours), median(making))
	b.ReportMetric(median(whole).Seconds()*1000, "ms-with-removal")
}

func BenchmarkRunWithLongHistory(b *testing.B) {
	for _, refs := range [][2]string{{"packed", "git gc -q"}, {"loose", "true"}} {
		b.Run(refs[0], func(b *testing.B) {
			long, tiny := newSerialWorld(b), newSerialWorld(b)
			long.growHistory(100_000, 10_000)
			long.sh(refs[1])
			compare(b, func() { long.run(oneCommit, merge...).done() }, func() { tiny.run(oneCommit, merge...).done() })
			long.expect("git rev-list --count main", strconv.Itoa(100_001+b.N))
		})
	}
}

// growHistory adds commits to main, with refs spread evenly over them: branches, a remote's
// branches, and tags, both plain and annotated.
func (w *world) growHistory(commits, refs int) {
	path := filepath.Join(w.dir, "history")
	file, err := os.Create(path)
	must(w.t, err)
	stream := bufio.NewWriter(file)
	fmt.Fprintf(stream, "reset refs/heads/main\nfrom %s\n", w.sh("git rev-parse HEAD"))
	for i := 1; i <= commits; i++ {
		stamp := fmt.Sprintf("Sandcastle <sandcastle@localhost> %d +0000", 1_500_000_000+i)
		fmt.Fprintf(stream, "commit refs/heads/main\nmark :%[1]d\ncommitter %[2]s\ndata 6\nchange\nM 644 inline a.txt\ndata <<END\n%[1]d\nEND\n", i, stamp)
		if i%(commits/refs) != 0 {
			continue
		}
		if kind := []string{"heads", "remotes/origin", "tags", ""}[i/(commits/refs)%4]; kind != "" {
			fmt.Fprintf(stream, "reset refs/%s/r%d\nfrom :%[2]d\n", kind, i)
		} else {
			fmt.Fprintf(stream, "tag v%[1]d\nfrom :%[1]d\ntagger %s\ndata 7\nrelease\n", i, stamp)
		}
	}
	must(w.t, stream.Flush())
	must(w.t, file.Close())
	w.sh("git fast-import --quiet < " + path + "; git reset -q --hard")
	w.expect("git rev-list --count main; git for-each-ref | wc -l", fmt.Sprintf("%d\n%d", commits+1, refs+1))
}
