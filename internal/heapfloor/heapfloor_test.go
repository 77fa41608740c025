package heapfloor

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestTheGoalIsTheFloorOrTwiceWhatLives(t *testing.T) {
	t.Setenv("GOGC", "")
	Raise()
	const slack = 2 << 20 // The test's own objects live too.
	for _, held := range []uint64{0, 4 << 20, 32 << 20, 0} {
		data := make([]byte, held)
		want, goal := max(floor, 2*held), []metrics.Sample{{Name: "/gc/heap/goal:bytes"}}
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
			runtime.GC()
			metrics.Read(goal)
			if got := goal[0].Value.Uint64(); got > want-slack && got < want+slack {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("with %d bytes held the goal is %d, want %d", held, got, want)
			}
		}
		runtime.KeepAlive(data)
	}
}
