package testenv

import (
	"testing"
	"time"

	"go.uber.org/goleak"
)

// leakPatience is for a busy machine, on which goleak's own half second is too short.
const leakPatience = 10 * time.Second

// Main runs a package's tests, and fails if they pass and leave a goroutine behind.
// It does so by a panic, which lets the deferred calls of TestMain run. Lasting are the
// full names of functions whose goroutines are meant to live as long as the process.
func Main(m *testing.M, lasting ...string) {
	if m.Run() != 0 {
		return
	}
	if err := LeftGoroutines(lasting...); err != nil {
		panic(err)
	}
}

// LeftGoroutines describes the goroutines, other than the caller's, that do not end.
func LeftGoroutines(lasting ...string) error {
	var ignored []goleak.Option
	for _, function := range lasting {
		ignored = append(ignored, goleak.IgnoreAnyFunction(function))
	}
	for deadline := time.Now().Add(leakPatience); ; {
		if err := goleak.Find(ignored...); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
