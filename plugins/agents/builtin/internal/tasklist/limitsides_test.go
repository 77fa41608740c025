package tasklist

import (
	"context"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitsOfTheList(t *testing.T) {
	create := func(count, title, details int) error {
		keeper := Keeper{Load: func() List { return make(List, count-1) }, Save: func(context.Context, Task) error { return nil }}
		_, err := keeper.create(t.Context(), createInput{strings.Repeat("x", title), strings.Repeat("x", details)})
		return err
	}
	bothsides.Refused(t, maxTasks, func(n int) error { return create(n, 1, 0) }, "1000 tasks", "reuse a finished one")
	bothsides.Refused(t, maxTitleBytes, func(n int) error { return create(1, n, 0) }, "at most 500 bytes")
	bothsides.Refused(t, maxDetailBytes, func(n int) error { return create(1, 1, n) }, "at most 16 KiB")
}
