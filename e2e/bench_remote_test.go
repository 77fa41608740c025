package e2e

import (
	"strings"
	"testing"
)

// The server is on the loopback, so this is the bridge's own cost.
func BenchmarkBytesOverTheBridge(b *testing.B) {
	for name, script := range map[string]string{
		"out": "EXEC head -c 268435456 /dev/zero </dev/null | wc -c",
		"in":  "head -c 268435456 /dev/zero | EXEC wc -c",
	} {
		b.Run(name, func(b *testing.B) {
			w := newSerialWorld(b).withRemote(newBigMachine(b).serve(nil).url)
			id := strings.TrimSpace(w.sandcastle("sandbox", "create", "--sandbox", "remote").done().stdout)
			b.SetBytes(256 << 20)
			for b.Loop() {
				w.expect(strings.Replace(script, "EXEC", w.program()+" sandbox exec "+id+" --", 1), "268435456")
			}
		})
	}
}
