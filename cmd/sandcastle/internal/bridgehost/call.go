package bridgehost

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const maxErrorBytes = 4 << 10

// call is a request that is yet to be answered.
type call struct {
	*connection
	id   json.RawMessage
	size int
	// data has been split from the params, unless it is nil.
	data []byte
}

// handler is called by the connection's reader, so requests begin in order.
type handler func(call, json.RawMessage)

type table map[string]handler

func methods() table {
	t := table{}
	apart(t, bridge.HostStatus, (*connection).status)
	apart(t, bridge.SessionCreate, (*connection).createSession)
	apart(t, bridge.SessionAttach, (*connection).attachSession)
	apart(t, bridge.SessionDetach, (*connection).detachSession)
	apart(t, bridge.SessionExtend, (*connection).extendSession)
	apart(t, bridge.SessionDestroy, (*connection).destroySession)
	apart(t, bridge.SessionList, (*connection).listSessions)
	apart(t, bridge.FSRead, (*connection).readFile)
	apart(t, bridge.FSWrite, (*connection).writeFile)
	apart(t, bridge.FSList, (*connection).listFiles)
	inOrder(t, bridge.RunStart, call.startRun)
	inOrder(t, bridge.RunSignal, call.signalRun)
	inOrder(t, bridge.RunResize, call.resizeRun)
	inOrder(t, bridge.RunCancel, call.cancelRun)
	inOrder(t, bridge.StreamWrite, call.writeStream)
	inOrder(t, bridge.StreamAck, call.ackStream)
	apart(t, bridge.PortExpose, (*connection).exposePort)
	apart(t, bridge.TunnelListen, (*connection).listen)
	inOrder(t, bridge.TunnelUnlisten, call.unlisten)
	inOrder(t, bridge.TunnelAccept, call.accept)
	inOrder(t, bridge.TunnelDial, call.dial)
	inOrder(t, bridge.TunnelClose, call.closeTunnel)
	apart(t, bridge.CheckpointCreate, (*connection).createCheckpoint)
	apart(t, bridge.CheckpointList, (*connection).listCheckpoints)
	apart(t, bridge.CheckpointRestore, (*connection).restoreCheckpoint)
	return t
}

// inOrder adds a method that waits for nothing. Unless it fails, it sees to its own answer.
func inOrder[P, R any](t table, method bridge.Method[P, R], begin func(call, P) error) {
	t[string(method)] = func(c call, raw json.RawMessage) {
		var params P
		if len(raw) > 0 {
			if err := decode(raw, &params); err != nil {
				c.fail(bridge.Errorf(bridge.CodeInvalid, "the params of %s: %v", method, err))
				return
			}
		}
		if err := begin(c, params); err != nil {
			c.fail(err)
		}
	}
}

// apart adds a method that runs beside others.
func apart[P, R any](t table, method bridge.Method[P, R], do func(*connection, context.Context, P) (R, error)) {
	inOrder(t, method, func(c call, params P) error {
		if !c.pending.TryAcquire(1) {
			return bridge.Errorf(bridge.CodeLimit, "this connection has %d requests in progress: wait for their answers", maxPending)
		}
		if err := c.pendingBytes.Acquire(c.alive, int64(c.size)); err != nil {
			return err
		}
		done := c.host.activity.begin()
		c.working.Go(func() {
			defer done()
			defer c.pending.Release(1)
			defer c.pendingBytes.Release(int64(c.size))
			if strings.HasPrefix(string(method), "fs.") {
				if c.files.Acquire(c.alive, 1) != nil {
					return
				}
				defer c.files.Release(1)
			}
			result, err := do(c.connection, c.alive, params)
			answer(c, result, err)
		})
		return nil
	})
}

// decode refuses a field that it does not know: a client must not take a wish for granted.
func decode[T any](raw []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field == "" {
		return errors.New("it is not an object")
	} else if ok {
		return fmt.Errorf("%s cannot be that %s", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], strings.Fields(wrong.Value)[0])
	} else if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("more follows it in the same message")
	}
	return nil
}

func answer[R any](c call, result R, err error) {
	var encoded []byte
	if err == nil {
		encoded, err = json.Marshal(result)
	}
	if len(encoded) > bridge.MaxMessage-2*maxIDBytes {
		err = bridge.Errorf(bridge.CodeLimit, "the answer is above the limit of %d MiB: for a file, set binary", bridge.MaxMessage>>20)
	}
	if err != nil {
		c.fail(err)
	} else if c.id != nil {
		c.send(bridge.Response{ID: c.id, Result: encoded})
	}
}

func (c call) done(err error) { answer(c, bridge.None{}, err) }

func (c call) fail(err error) { c.send(bridge.Response{ID: c.id, Error: describe(err)}) }

func describe(err error) *bridge.Error {
	return &bridge.Error{Code: codeOf(err), Message: wire.Clip(err.Error(), maxErrorBytes)}
}

// codeOf does not take a provider's lost connection for a sandbox that is gone, since
// its files may well be there. Attaching again tells.
func codeOf(err error) bridge.Code {
	reference, _ := errors.AsType[*core.ReferenceError](err)
	switch class := wire.Carried(err).GetClass(); {
	case bridge.CodeOf(err) != "":
		return bridge.CodeOf(err)
	case reference != nil && reference.Problem == core.ReferenceGone:
		return bridge.CodeGone
	case errors.Is(err, errors.ErrUnsupported), class == sdk.FailureUnavailable:
		return bridge.CodeUnavailable
	case errors.Is(err, fs.ErrNotExist), errors.As(err, new(*checkpoint.NotFoundError)):
		return bridge.CodeNotFound
	case errors.As(err, new(*refusal.Error)), class == sdk.FailureInvalid:
		return bridge.CodeInvalid
	}
	return bridge.CodeFailed
}
