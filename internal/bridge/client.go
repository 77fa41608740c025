package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
)

// CutError is a connection that has ended. It says nothing of the sessions on it.
type CutError struct{ Err error }

func (e *CutError) Error() string { return "the connection was cut: " + e.Err.Error() }
func (e *CutError) Unwrap() error { return e.Err }

// Client is one connection to a server. It is safe for concurrent use.
type Client struct {
	transport Transport
	onEvent   func(Event)
	alive     context.Context
	cut       context.CancelCauseFunc

	mu      sync.Mutex
	lastID  int
	waiting map[string]func(Response)
	streams map[string]*Stream
}

// NewClient starts to read the transport. onEvent gets the events that are of no
// [Stream], and must not wait for the client.
func NewClient(transport Transport, onEvent func(Event)) *Client {
	c := &Client{transport: transport, onEvent: onEvent, waiting: map[string]func(Response){}, streams: map[string]*Stream{}}
	c.alive, c.cut = context.WithCancelCause(context.Background())
	go func() {
		var err error
		for err == nil {
			err = c.receive()
		}
		c.cut(&CutError{err})
		c.Close()
	}()
	return c
}

// Close ends the connection, and so its runs and tunnels.
func (c *Client) Close() {
	c.cut(&CutError{errors.New("it has been closed")})
	c.transport.Close("")
}

func (c *Client) receive() error {
	raw, err := c.transport.Receive()
	if err != nil {
		return err
	}
	var message struct {
		ID     json.RawMessage `json:"id"`
		Result json.RawMessage `json:"result"`
		Event
	}
	raw, data := inEvent.detach(raw)
	if err := json.Unmarshal(raw, &message); err != nil {
		return fmt.Errorf("the server sent what is not the bridge's protocol: %w", err)
	} else if data != nil {
		message.Data = Data{Bytes: data}
	}
	c.mu.Lock()
	answer, stream := c.waiting[string(message.ID)], c.streams[message.RunID+message.TunnelID]
	delete(c.waiting, string(message.ID))
	c.mu.Unlock()
	switch kind := message.Kind; {
	case answer != nil:
		answer(Response{Result: message.Result, Error: message.Error})
	case stream != nil && (kind == EventOutput || kind == EventExit || kind == EventTunnel):
		return stream.deliver(message.Event)
	case kind != "":
		c.onEvent(message.Event)
	}
	return nil
}

// send has answer called by the reader, if the connection lasts. With none it asks for none.
// Any data joins the params.
func (m Method[P, R]) send(c *Client, params P, data []byte, answer func(Response)) (err error) {
	request := Request{Method: string(m)}
	if request.Params, err = json.Marshal(params); err != nil {
		return err
	}
	if answer != nil {
		c.mu.Lock()
		c.lastID++
		request.ID = strconv.AppendInt(nil, int64(c.lastID), 10)
		c.waiting[string(request.ID)] = answer
		c.mu.Unlock()
	}
	message, err := json.Marshal(request)
	if err != nil {
		return err
	}
	if message = inParams.attach(message, data); len(message) > MaxMessage {
		return Errorf(CodeLimit, "the request %s is above the limit of %d MiB", m, MaxMessage>>20)
	}
	if err := c.transport.Send(message); err != nil {
		c.cut(&CutError{err})
	}
	return context.Cause(c.alive)
}

// Notify sends a request whose outcome is of no interest.
func (m Method[P, R]) Notify(c *Client, params P) { _ = m.send(c, params, nil, nil) }

// Call sends a request and waits for its result. The end of ctx ends only the wait.
func (m Method[P, R]) Call(ctx context.Context, c *Client, params P) (result R, err error) {
	answered := make(chan Response, 1)
	if err := m.send(c, params, nil, func(r Response) { answered <- r }); err != nil {
		return result, err
	}
	select {
	case response := <-answered:
		if response.Error != nil {
			return result, response.Error
		}
		err = json.Unmarshal(response.Result, &result)
		return result, err
	case <-ctx.Done():
		return result, context.Cause(ctx)
	case <-c.alive.Done():
		return result, context.Cause(c.alive)
	}
}
