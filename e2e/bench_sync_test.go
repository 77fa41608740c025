package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

// The provider counts the bytes: commands, input and output.
func BenchmarkSyncAfterOneChange(b *testing.B) {
	w, random := newSerialWorld(b).withFaraway(), rand.New(rand.NewPCG(1, 1))
	for i := range 20_000 {
		var text strings.Builder
		for range 20 {
			fmt.Fprintf(&text, "\tvalue%d := compute(%d, \"item\")\n", random.IntN(1000), random.IntN(100_000))
		}
		w.write(fmt.Sprintf("pkg%d/file%d.go", i/100, i), text.String())
	}
	w.sh("git add .; git -c gc.auto=0 commit -qm files; git gc -q")
	moved := func(work func()) (bytes float64) {
		traffic := filepath.Join(w.far, "traffic")
		must(b, os.WriteFile(traffic, nil, 0o666))
		work()
		for _, count := range strings.Fields(w.read(traffic)) {
			n, _ := strconv.Atoi(count)
			bytes += float64(n)
		}
		return bytes
	}
	var s *core.Sandbox
	first := moved(func() { s = w.createSandbox(core.SandboxOptions{Branch: "x"}) })
	var later float64
	for b.Loop() {
		later = max(later, moved(func() { w.returned(s.Run(b.Context(), job("C pkg7/file700.go"))).done().committed(1) }))
	}
	b.ReportMetric(first, "bytes-first")
	b.ReportMetric(later, "bytes-later")
	b.ReportMetric(100*later/first, "percent")
}
