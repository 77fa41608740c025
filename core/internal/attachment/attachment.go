// Package attachment shares this process's connection to a sandbox among all who
// hold it. A plugin has one for each sandbox, so a second would end the first.
package attachment

import (
	"context"
	"sync"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/turnstile"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

type key struct{ provider, id string }

var held = struct {
	sync.Mutex
	by map[key]*connection
}{by: map[key]*connection{}}

type connection struct {
	key     key
	holders int // guarded by held
	// turn guards box, and can be waited for under a context.
	turn turnstile.Turnstile
	box  *pluginhost.Box
}

// Hold is one holder's share of a connection.
type Hold struct {
	*pluginhost.Box
	connection *connection
}

// Take returns the connection that exists if it still works, and otherwise makes
// one. The caller keeps the provider open until Release.
func Take(ctx context.Context, provider, id string, connect func() (*pluginhost.Box, error)) (*Hold, error) {
	hold := &Hold{connection: join(key{provider, id})}
	c := hold.connection
	err := c.turn.Enter(ctx)
	if err != nil {
		// Whoever has the turn may keep it for long.
		go hold.Release(ctx) //nolint:errcheck // The plugin's end detaches too.
		return nil, err
	}
	if hold.Box = c.box; c.box != nil {
		_, err = c.box.Exec(ctx, &pb.ExecStart{Argv: wire.Bytes([]string{"sh", "-c", ":"})}, wire.Stdio{})
	}
	if c.box == nil || pluginhost.Lost(err) {
		hold.Box, err = connect()
		c.box = hold.Box
	}
	c.turn.Leave()
	if err != nil {
		_ = hold.Release(ctx) // The first error says more.
		return nil, err
	}
	return hold, nil
}

func join(k key) *connection {
	held.Lock()
	defer held.Unlock()
	if held.by[k] == nil {
		held.by[k] = &connection{key: k, turn: turnstile.New()}
	}
	held.by[k].holders++
	return held.by[k]
}

// Release lets go, and for the last holder ends the connection, even if ctx has ended.
func (h *Hold) Release(ctx context.Context) (err error) {
	c := h.connection
	c.turn.Lock()
	defer c.turn.Leave()
	held.Lock()
	last := c.holders == 1
	held.Unlock()
	if last && c.box != nil {
		if err = c.box.Detach(context.WithoutCancel(ctx)); pluginhost.Lost(err) {
			err = nil
		}
		c.box = nil
	}
	// The entry stays until now, so that a newcomer waits for the end of this connection.
	held.Lock()
	defer held.Unlock()
	if c.holders--; c.holders == 0 {
		delete(held.by, c.key)
	}
	return err
}
