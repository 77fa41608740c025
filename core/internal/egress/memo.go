package egress

import (
	"context"
	"net/netip"
	"sync/atomic"
	"time"
)

const memoLifetime = 30 * time.Second

type lookUp func(ctx context.Context, network, host string) ([]netip.Addr, error)

// rememberingLast spares a run of requests to one host a lookup each, which on a
// connection that is reused would be most of what the gateway adds.
func rememberingLast(ask lookUp) lookUp {
	type answer struct {
		host      string
		addresses []netip.Addr
		at        time.Time
	}
	var last atomic.Pointer[answer]
	return func(ctx context.Context, network, host string) ([]netip.Addr, error) {
		if known := last.Load(); known != nil && known.host == host && time.Since(known.at) < memoLifetime {
			return known.addresses, nil
		}
		addresses, err := ask(ctx, network, host)
		if err == nil {
			last.Store(&answer{host, addresses, time.Now()})
		}
		return addresses, err
	}
}
