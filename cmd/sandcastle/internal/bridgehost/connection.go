package bridgehost

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

const (
	// While a connection's requests in progress take maxPendingBytes, no more is read.
	maxPendingBytes = 64 << 20
	maxPending      = 1024
	maxIDBytes      = 256
	// filesAtOnce bounds the memory that answers take.
	filesAtOnce = 4
)

var errLeft = errors.New("the client has left")

// connection is one client.
type connection struct {
	host      *Host
	transport bridge.Transport
	at        Address
	methods   map[string]handler

	alive                        context.Context
	end                          context.CancelCauseFunc
	working                      sync.WaitGroup
	pending, pendingBytes, files *semaphore.Weighted

	mu       sync.Mutex
	attached map[string]*attachment
	streams  map[string]*stream
}

func newConnection(h *Host, transport bridge.Transport, at Address) *connection {
	c := &connection{
		host: h, transport: transport, at: at, methods: methods(),
		pending: semaphore.NewWeighted(maxPending), pendingBytes: semaphore.NewWeighted(maxPendingBytes), files: semaphore.NewWeighted(filesAtOnce),
		attached: map[string]*attachment{}, streams: map[string]*stream{},
	}
	c.alive, c.end = context.WithCancelCause(h.running)
	return c
}

func (c *connection) serve() {
	c.working.Go(func() {
		<-c.alive.Done()
		c.transport.Close(context.Cause(c.alive).Error())
	})
	for c.alive.Err() == nil {
		if message, err := c.transport.Receive(); err != nil {
			c.end(errLeft)
		} else {
			c.dispatch(message)
		}
	}
	c.working.Wait()
	for _, a := range c.attached {
		c.working.Go(func() { c.host.warn(c.host.detach(a)) })
	}
	c.working.Wait()
}

func (c *connection) dispatch(message []byte) {
	message, data := bridge.SplitWrite(message)
	var request bridge.Request
	err := decode(message, &request)
	if len(request.ID) > maxIDBytes {
		request.ID, err = nil, bridge.Errorf(bridge.CodeLimit, "a request's id is at most %d bytes", maxIDBytes)
	}
	call := call{connection: c, id: request.ID, size: len(message), data: data}
	handle, known := c.methods[request.Method]
	switch {
	case err != nil:
		call.fail(bridge.Errorf(bridge.CodeInvalid, `a request is {"id", "method", "params"}: %v`, err))
	case !known:
		call.fail(bridge.Errorf(bridge.CodeUnknownMethod, "there is no method %.80q: %s", request.Method, suggest.Hint(request.Method, c.methodNames())))
	default:
		handle(call, request.Params)
	}
}

func (c *connection) methodNames() []string { return slices.Sorted(maps.Keys(c.methods)) }

// send waits while the client does not read, and so holds back whatever has more to say.
func (c *connection) send(message interface{ Encode() ([]byte, error) }) {
	encoded, err := message.Encode()
	if err == nil && c.alive.Err() == nil {
		err = c.transport.Send(encoded)
	}
	if err != nil {
		c.end(errLeft)
	}
}

// attachment returns the connection's hold on a session.
func (c *connection) attachment(sandboxID string) (*attachment, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := c.attached[sandboxID]
	if a == nil {
		return nil, bridge.Errorf(bridge.CodeNotFound, "this connection has no session with the sandboxId %.80q: call session.create or session.attach first", sandboxID)
	}
	return a, context.Cause(a.alive)
}
