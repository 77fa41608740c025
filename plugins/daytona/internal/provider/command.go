package provider

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/coder/websocket"

	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
)

const sessions = "/process/session"

type commandRequest struct {
	Command           string `json:"command"`
	RunAsync          bool   `json:"runAsync"`
	SuppressInputEcho bool   `json:"suppressInputEcho"`
}

// command has a session to itself: one runs its commands in turn, and only a whole
// session can be killed.
type command struct {
	api           *cloud.API
	session, path string
}

func (t toolbox) Start(ctx context.Context, script string) (cloud.Process, error) {
	if t.unsafe != nil {
		return nil, t.unsafe
	}
	c := &command{api: t.api}
	return c, cloud.Afresh(ctx, func() error {
		err := c.start(ctx, script)
		if err != nil {
			c.Release(ctx)
		}
		return err
	})
}

func (c *command) start(ctx context.Context, script string) error {
	id := cloud.NamePrefix + rand.Text()
	c.session = sessions + "/" + id
	err := c.api.Do(ctx, cloud.Request{Method: http.MethodPost, Path: sessions, Body: cloud.JSON(map[string]string{"sessionId": id}), Repeatable: true})
	if err != nil && !cloud.Refused(err, http.StatusConflict) { // Which an earlier try has caused.
		return err
	}
	// The session's shell may be any, and must outlive the script to record its exit.
	body := cloud.JSON(commandRequest{Command: "sh -c '" + script + "'", RunAsync: true, SuppressInputEcho: true})
	answer, err := cloud.Call[struct{ CmdID string }](ctx, c.api, cloud.Request{Method: http.MethodPost, Path: c.session + "/exec", Body: body})
	c.path = c.session + "/command/" + url.PathEscape(answer.CmdID)
	return err
}

// Output replays from the start each time.
func (c *command) Output(ctx context.Context) (io.ReadCloser, error) {
	h := &handshake{command: c}
	conn, _, err := websocket.Dial(ctx, c.api.Base, &websocket.DialOptions{HTTPClient: &http.Client{Transport: h}}) //nolint:bodyclose // It is the connection.
	if err != nil {
		return nil, cmp.Or(h.err, c.api.Broken(err))
	}
	conn.SetReadLimit(-1) // No message is held whole.
	text, sink := io.Pipe()
	go func() {
		defer conn.CloseNow() //nolint:errcheck // Nothing is owed to the other end.
		for buffer := make([]byte, 32<<10); ; {
			_, message, err := conn.Reader(ctx)
			if err == nil {
				_, err = io.CopyBuffer(unmarked{sink}, message, buffer)
			}
			if err != nil {
				sink.CloseWithError(err)
				return
			}
		}
	}()
	return text, nil
}

// handshake opens the log's WebSocket with the API's key, retries and errors.
type handshake struct {
	*command
	err error
}

func (h *handshake) RoundTrip(r *http.Request) (response *http.Response, _ error) {
	response, h.err = h.api.Open(r.Context(), cloud.Request{Method: http.MethodGet, Path: h.path + "/logs", Query: url.Values{"follow": {"true"}}, Header: r.Header})
	return response, h.err
}

// unmarked drops the markers of stdout and stderr, 01 01 01 and 02 02 02. Our text
// has neither byte, so a marker that is split between messages needs no memory.
type unmarked struct{ io.Writer }

func (u unmarked) Write(p []byte) (int, error) {
	_, err := u.Writer.Write(slices.DeleteFunc(slices.Clone(p), func(b byte) bool { return b == 1 || b == 2 }))
	return len(p), err
}

func (c *command) Send(ctx context.Context, lines []byte) error {
	err := c.api.Do(ctx, cloud.Request{Method: http.MethodPost, Path: c.path + "/input", Body: cloud.JSON(map[string]string{"data": string(lines)}), Repeatable: true})
	if status, code := cloud.Answered(err); status == http.StatusGone && code != "SESSION_ENDED" {
		return nil // It has exited, and its output says why.
	}
	return err
}

func (c *command) Exited(ctx context.Context) (bool, error) {
	answer, err := cloud.Call[struct{ ExitCode *int }](ctx, c.api, cloud.Request{Method: http.MethodGet, Path: c.path})
	return answer.ExitCode != nil, err
}

// Release frees the session's log, which is on the sandbox's disk.
func (c *command) Release(ctx context.Context) {
	_ = c.api.Do(ctx, cloud.Request{Method: http.MethodDelete, Path: c.session, Repeatable: true}) // At worst it lasts as long as the sandbox.
}
