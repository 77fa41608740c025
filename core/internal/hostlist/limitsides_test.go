package hostlist

import (
	"strconv"
	"testing"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitOnHostsInAResult(t *testing.T) {
	bothsides.Cut(t, Max, func(n int) bool {
		var hosts []event.Host
		for i := range 2 * n {
			hosts, _ = Count(hosts, event.Host{Address: strconv.Itoa(i), Refused: i%2 == 0})
		}
		return len(hosts) < 2*n
	})
}
