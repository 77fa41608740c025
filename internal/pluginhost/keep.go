package pluginhost

import (
	"context"
	"sync"
)

// keeper is one more user of each plugin that is started under its context.
type keeper struct {
	mu   sync.Mutex
	kept map[*shared]bool
}

type keeperKey struct{}

// Keep has the plugins that are used under the new context run on until release, so
// that many short calls, one after another, start each only once.
func Keep(ctx context.Context) (_ context.Context, release func()) {
	k := &keeper{kept: map[*shared]bool{}}
	return context.WithValue(ctx, keeperKey{}, k), func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		for plugin := range k.kept {
			plugin.release()
		}
		k.kept = nil
	}
}

func keepIfAsked(ctx context.Context, plugin *shared) {
	k, asked := ctx.Value(keeperKey{}).(*keeper)
	if !asked {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.kept != nil && !k.kept[plugin] {
		k.kept[plugin.retain()] = true
	}
}
