package allowance

import (
	"context"
	"errors"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func wantLimit(t *testing.T, err error, name Name) {
	t.Helper()
	if limited, ok := errors.AsType[*Error](err); !ok || limited.Name != name {
		t.Errorf("got %v, want the limit %s", err, name)
	}
}

func TestRunsSpendTogether(t *testing.T) {
	night := New(Limits{MaxCost: 1}, nil)
	working, stop := New(Limits{}, night).Bind(t.Context())
	defer stop()
	checking, stop := New(Limits{}, night).InTime(t.Context())
	defer stop()
	var runs sync.WaitGroup
	for range 9 {
		runs.Go(func() { New(Limits{}, night).Spend(0, 0.1) })
	}
	runs.Wait()
	if err := night.Err(); err != nil {
		t.Fatal(err)
	}
	night.Spend(0, 0.1)
	night.Spend(0, -0.5)
	<-working.Done()
	wantLimit(t, context.Cause(working), MaxCost)
	wantLimit(t, New(Limits{}, night).Ready(t.Context(), "a", nil), MaxCost)
	if checking.Err() != nil {
		t.Error("work that costs nothing was stopped")
	}
}

func TestARunsOwnLimitLeavesTheOthersAlone(t *testing.T) {
	night := New(Limits{}, nil)
	run := New(Limits{MaxTokens: 10}, night)
	run.Spend(5, 0)
	run.Spend(math.MaxInt64, 0)
	wantLimit(t, run.Err(), MaxTokens)
	if err := night.Err(); err != nil {
		t.Error(err)
	}
}

func TestTheEarliestDeadlineCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		night := New(Limits{Until: began.Add(time.Hour)}, nil)
		for _, c := range []struct {
			timeout, endsAfter time.Duration
			name               Name
		}{{time.Minute, time.Minute, Timeout}, {time.Hour, time.Hour, Until}} {
			ctx, stop := New(Limits{Timeout: c.timeout}, night).Bind(t.Context())
			<-ctx.Done()
			stop()
			if wantLimit(t, context.Cause(ctx), c.name); time.Since(began) != c.endsAfter {
				t.Errorf("it ended after %v, want %v", time.Since(began), c.endsAfter)
			}
		}
	})
}

func TestAPauseHoldsEveryRunOfThatAgent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		night := New(Limits{Timeout: 8 * time.Hour}, nil)
		one, other := New(Limits{}, night), New(Limits{}, night)
		one.Pause("a", Pause{Until: began.Add(time.Hour)})
		one.Pause("a", Pause{Until: began.Add(time.Minute)})
		time.AfterFunc(time.Minute, func() { one.Pause("a", Pause{Until: began.Add(2 * time.Hour)}) })
		if err := other.Ready(t.Context(), "b", nil); err != nil || time.Since(began) > 0 {
			t.Errorf("another agent waited %v: %v", time.Since(began), err)
		}
		told := 0
		if err := other.Ready(t.Context(), "a", func(Pause) { told++ }); err != nil || time.Since(began) != 2*time.Hour || told != 2 {
			t.Errorf("it waited %v, and was told %d times: %v", time.Since(began), told, err)
		}

		one.Pause("a", Pause{Until: began.Add(9 * time.Hour)})
		if wantLimit(t, other.Ready(t.Context(), "a", nil), Timeout); time.Since(began) != 2*time.Hour {
			t.Error("it waited for a pause that outlasts the deadline")
		}
	})
}

func TestAHaltEndsEveryWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, night, login := time.Now(), New(Limits{}, nil), errors.New("no login")
		night.Pause("a", Pause{Until: began.Add(time.Hour)})
		time.AfterFunc(time.Second, func() { New(Limits{}, night).Halt(login) })
		if err := New(Limits{}, night).Ready(t.Context(), "a", nil); !errors.Is(err, login) || time.Since(began) != time.Second {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}

func TestAPauseUsesUpNoneOfATasksTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, night := time.Now(), New(Limits{Timeout: 8 * time.Hour}, nil)
		run := New(Limits{}, New(Limits{Timeout: 30 * time.Minute}, night))
		ctx, stop := run.InTime(t.Context())
		defer stop()
		time.Sleep(10 * time.Minute)
		run.Pause("a", Pause{Until: time.Now().Add(3 * time.Hour)})
		if err := run.Ready(ctx, "a", nil); err != nil {
			t.Fatal(err)
		}
		<-ctx.Done()
		if wantLimit(t, context.Cause(ctx), Timeout); time.Since(began) != 210*time.Minute || night.Err() != nil {
			t.Errorf("the task ended after %v, and the night has %v", time.Since(began), night.Err())
		}
	})
}

func TestAllWhoRunOutOfTheNightsTimeGetTheSameError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		night := New(Limits{Timeout: time.Hour}, nil)
		ctx, stop := New(Limits{}, night).InTime(t.Context())
		defer stop()
		if <-ctx.Done(); !errors.Is(context.Cause(ctx), night.Err()) {
			t.Errorf("%v is not the night's %v", context.Cause(ctx), night.Err())
		}
	})
}
