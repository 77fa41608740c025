package standin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
)

// RetryAfter is longer than the first pauses of a client that ignores it.
const RetryAfter = time.Second

// Op is what a route does, so that faults can be aimed at any service's.
type Op string

// The operations. An Output, and a Start that also streams, can be dropped.
const (
	Create   Op = "create"
	Find     Op = "find"
	List     Op = "list"
	Extend   Op = "extend"
	Delete   Op = "delete"
	Start    Op = "start"
	Output   Op = "output"
	Send     Op = "send"
	Upload   Op = "upload"
	Download Op = "download"
	Other    Op = "other"
)

// Fault is what goes wrong with one request.
type Fault int

// The faults.
const (
	None        Fault = iota
	RateLimited       // 429
	Unavailable       // 503, with nothing done
	BadGateway        // 502, after all was done
	LostAnswer        // the connection breaks after all was done
	LostRequest       // the connection breaks with nothing done
)

var errDropped = errors.New("dropped")

// Handle adds a route, as [http.ServeMux] does. The handler must act before it
// answers, unlock by defer, and end when the request's context does.
func (c *Cloud) Handle(op Op, pattern string, handler http.HandlerFunc) {
	c.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		switch c.nextFault(op) {
		case RateLimited:
			c.service.Refuse(w, http.StatusTooManyRequests, "Too many requests")
		case Unavailable:
			c.service.Refuse(w, http.StatusServiceUnavailable, "Service unavailable")
		case BadGateway:
			unanswered(handler, r)
			c.service.Refuse(w, http.StatusBadGateway, "Bad gateway")
		case LostAnswer:
			unanswered(handler, r)
			panic(http.ErrAbortHandler)
		case LostRequest:
			panic(http.ErrAbortHandler)
		default:
			if op == Start || op == Output {
				c.stream(handler, w, r)
			} else {
				handler(w, r)
			}
		}
	})
}

// Inject has the next requests of one kind go wrong, in this order.
func (c *Cloud) Inject(op Op, faults ...Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults[op] = append(c.faults[op], faults...)
}

// Pending returns how many injected faults have not yet happened.
func (c *Cloud) Pending() (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, faults := range c.faults {
		n += len(faults)
	}
	return n
}

// Requests returns when each request of one kind came.
func (c *Cloud) Requests(op Op) []time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests[op])
}

func (c *Cloud) nextFault(op Op) (fault Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests[op] = append(c.requests[op], time.Now())
	if queued := c.faults[op]; len(queued) > 0 {
		fault, c.faults[op] = queued[0], queued[1:]
	}
	return fault
}

// DropStreams breaks the connection of every stream, and returns how many there were.
func (c *Cloud) DropStreams() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, drop := range c.streams {
		drop(errDropped)
	}
	return len(c.streams)
}

func (c *Cloud) stream(handler http.HandlerFunc, w http.ResponseWriter, r *http.Request) {
	ctx, drop := context.WithCancelCause(r.Context())
	defer drop(nil)
	c.mu.Lock()
	c.streams[r] = drop
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.streams, r)
	}()
	handler(w, r.WithContext(ctx))
	if errors.Is(context.Cause(ctx), errDropped) {
		panic(http.ErrAbortHandler)
	}
}

// unanswered runs a handler up to its first word.
func unanswered(handler http.HandlerFunc, r *http.Request) {
	defer func() {
		if p := recover(); p != nil && p != errDropped { //nolint:errorlint // It is a panic's value.
			panic(p)
		}
	}()
	handler(mute{}, r)
}

type mute struct{}

func (mute) Header() http.Header       { return http.Header{} }
func (mute) WriteHeader(int)           { panic(errDropped) }
func (mute) Write([]byte) (int, error) { panic(errDropped) }
func (mute) Flush()                    { panic(errDropped) }
