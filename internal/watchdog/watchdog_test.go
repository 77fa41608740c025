package watchdog

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAStallEndsAStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalled := errors.New("stalled")
		ctx := With(t.Context(), Limit{After: time.Second, Cause: stalled})
		time.Sleep(time.Hour) // a wait in a queue
		ctx, watch := Step(ctx)
		defer watch.Stop()
		for range 10 {
			time.Sleep(900 * time.Millisecond)
			watch.Touch()
		}
		watch.Pause()
		time.Sleep(time.Hour)
		if ctx.Err() != nil {
			t.Fatal("work that made progress was cut off")
		}
		watch.Touch()
		time.Sleep(1100 * time.Millisecond)
		if cause := context.Cause(ctx); !errors.Is(cause, stalled) {
			t.Fatalf("the cause is %v", cause)
		}
	})
}
