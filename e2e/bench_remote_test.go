package e2e

import (
	"strings"
	"testing"
)

// The server is on the loopback, so this is the bridge's own cost.
func BenchmarkOutputOverTheBridge(b *testing.B) {
	const size = 256 << 20
	w := newSerialWorld(b).withRemote(newBigMachine(b).serve(nil).url)
	id := strings.TrimSpace(w.sandcastle("sandbox", "create", "--sandbox", "remote").done().stdout)
	b.SetBytes(size)
	for b.Loop() {
		w.expect(w.program()+" sandbox exec "+id+" -- head -c 268435456 /dev/zero </dev/null | wc -c", "268435456")
	}
}
