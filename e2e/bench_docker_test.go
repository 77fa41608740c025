package e2e

import (
	"strconv"
	"testing"
)

// Setting a network up is much of a container's start, so both sides get the same.
// The tests' engine has no bridge: its default network costs nothing.
func BenchmarkDockerRunBesideTheEngine(b *testing.B) {
	for _, network := range []struct{ mode, engines string }{{"open", "default"}, {"none", "none"}} {
		b.Run(network.mode, func(b *testing.B) {
			w := newSerialWorld(b).withDocker()
			w.run("true").done() // The first run on an image may add a layer to it.
			compare(b,
				func() { w.run(oneCommit, append(merge, "--network-mode", network.mode)...).done() },
				func() { w.sh("docker run --rm --entrypoint true --network " + network.engines + " " + w.image) })
			w.expect("git rev-list --count main", strconv.Itoa(b.N+1))
		})
	}
}
