// Package heapfloor puts off garbage collection until the heap has grown to a floor.
// Go's own is so low that a short run would collect five times, and a plugin after
// every few chunks of an agent's output.
//
// Above the floor the heap grows as usual, which a higher GOGC would not give.
package heapfloor

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	floor = 12 << 20
	// goFloor is the runtime's at usualPercent. It grows with the percentage.
	goFloor      = 4 << 20
	usualPercent = 100
)

// Raise holds for the rest of the process, so it is for a program and not
// for the library. A GOGC of the user's comes first.
func Raise() {
	if os.Getenv("GOGC") == "" {
		adjust(0)
	}
}

// adjust sets the goal for the next collection, and has itself called after that.
func adjust(live uint64) {
	debug.SetGCPercent(percent(live))
	// Smaller objects share their memory, and may never be freed.
	runtime.AddCleanup(new([16]byte), func(struct{}) { adjust(liveBytes()) }, struct{}{})
}

// percent is the growth that takes a heap to the floor.
func percent(live uint64) int {
	growth := int(100*floor/max(live, 1)) - 100
	return min(max(growth, usualPercent), usualPercent*floor/goFloor)
}

func liveBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
