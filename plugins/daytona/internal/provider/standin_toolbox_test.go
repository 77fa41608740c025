package provider

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/sandcastle-go/sandcastle/plugins/internal/standin"
)

// logPiece is above a WebSocket library's usual limit, and cuts the longest lines.
const logPiece = 40_001

var markers = map[bool][]byte{false: {1, 1, 1}, true: {2, 2, 2}} // by whether it is stderr

// fakeSession runs its commands in turn. It is guarded by its sandbox's lock.
type fakeSession struct {
	commands map[string]*fakeCommand
	last     *fakeCommand
	ctx      context.Context
	end      context.CancelFunc
}

type fakeCommand struct {
	id, text string
	echo     bool
	session  context.Context
	// started is closed when process is set, and done when it has exited.
	started, done chan struct{}
	process       *standin.Process
}

type commandHandler func(http.ResponseWriter, *http.Request, *fakeCommand)

func (s *standIn) toolboxRoutes() {
	s.toolbox(standin.Other, "POST", "/process/session", s.createSession)
	s.toolbox(standin.Other, "DELETE", "/process/session/{session}", deleteSession)
	s.toolbox(standin.Start, "POST", "/process/session/{session}/exec", s.exec)
	s.command(standin.Output, "GET", "/logs", logs)
	s.command(standin.Send, "POST", "/input", s.input)
	s.command(standin.Other, "GET", "", func(w http.ResponseWriter, _ *http.Request, c *fakeCommand) {
		answer := object{"id": c.id, "command": c.text}
		if code := c.exitCode(); code != nil {
			answer["exitCode"] = code
		}
		standin.Reply(w, http.StatusOK, answer)
	})
	s.toolbox(standin.Upload, "POST", "/files/upload-v2", upload)
	s.toolbox(standin.Download, "GET", "/files/download", download)
}

func refuseInToolbox(w http.ResponseWriter, r *http.Request, status int, code, message string) {
	standin.Reply(w, status, object{"statusCode": status, "message": message, "code": code, "source": "DAYTONA_DAEMON", "path": r.URL.Path, "method": r.Method, "timestamp": time.Now()})
}

func (s *standIn) toolbox(op standin.Op, method, path string, handler sandboxHandler) {
	s.route(op, method+" /toolbox/{sandbox}"+path, s.withSandbox(func(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
		if state, _ := b.state(); state != "started" {
			refuse(w, http.StatusBadRequest, "bad request: no IP address found. Is the Sandbox started?")
			return
		}
		handler(w, r, b)
	}))
}

func (s *standIn) command(op standin.Op, method, path string, handler commandHandler) {
	s.toolbox(op, method, "/process/session/{session}/command/{command}"+path, func(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
		var c *fakeCommand
		b.mu.Lock()
		if session := b.sessions[r.PathValue("session")]; session != nil {
			c = session.commands[r.PathValue("command")]
		}
		b.mu.Unlock()
		if c == nil {
			refuseInToolbox(w, r, http.StatusNotFound, "PROCESS_NOT_FOUND", "command not found")
			return
		}
		handler(w, r, c)
	})
}

func (s *standIn) createSession(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	asked, ok := standin.Body[struct{ SessionID string }](s.Cloud, w, r)
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case !ok:
	case b.sessions[asked.SessionID] != nil:
		refuseInToolbox(w, r, http.StatusConflict, "CONFLICT", "session already exists")
	default:
		ctx, end := context.WithCancel(context.Background())
		b.sessions[asked.SessionID] = &fakeSession{commands: map[string]*fakeCommand{}, ctx: ctx, end: end}
		w.WriteHeader(http.StatusCreated)
	}
}

func deleteSession(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	b.mu.Lock()
	defer b.mu.Unlock()
	session := b.sessions[r.PathValue("session")]
	if session == nil {
		refuseInToolbox(w, r, http.StatusNotFound, "PROCESS_NOT_FOUND", "session not found")
		return
	}
	session.end()
	delete(b.sessions, r.PathValue("session"))
	w.WriteHeader(http.StatusNoContent)
}

func (b *fakeSandbox) sessionCount() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.sessions)
}

func (s *standIn) exec(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	asked, ok := standin.Body[struct {
		Command                     string
		RunAsync, SuppressInputEcho bool
	}](s.Cloud, w, r)
	b.mu.Lock()
	defer b.mu.Unlock()
	switch session := b.sessions[r.PathValue("session")]; {
	case !ok:
	case session == nil:
		refuseInToolbox(w, r, http.StatusNotFound, "PROCESS_NOT_FOUND", "session not found")
	case !asked.RunAsync:
		refuse(w, http.StatusNotImplemented, "the stand-in has only runAsync")
	default:
		c := &fakeCommand{id: rand.Text(), text: asked.Command, echo: !asked.SuppressInputEcho, session: session.ctx, started: make(chan struct{}), done: make(chan struct{})}
		go c.run(b.Machine, session.last)
		session.commands[c.id], session.last = c, c
		standin.Reply(w, http.StatusAccepted, object{"cmdId": c.id})
	}
}

func (c *fakeCommand) run(m *standin.Machine, after *fakeCommand) {
	defer close(c.done)
	if after != nil {
		<-after.done
	}
	// The daemon's echo goes to the log beside the output, and so does tee's. That writes
	// its standard output first, so the echo is whole before the command can exit.
	script := c.text
	if c.echo {
		script = "exec 3>&1; {\n" + script + "\n} < <(exec tee /dev/fd/4 4>&1 >&3); status=$?; kill $!; exit $status"
	}
	c.process = m.Start([]string{"bash", "-c", script}, nil, "")
	close(c.started)
	defer context.AfterFunc(c.session, c.process.Kill)()
	c.process.Wait(context.Background())
}

func (c *fakeCommand) exitCode() *int {
	select {
	case <-c.started:
		return c.process.ExitCode()
	default:
		return nil
	}
}

// input has no way to end the input.
func (s *standIn) input(w http.ResponseWriter, r *http.Request, c *fakeCommand) {
	asked, ok := standin.Body[struct{ Data string }](s.Cloud, w, r)
	if !ok {
		return
	}
	select {
	case <-c.started:
	case <-r.Context().Done():
		return
	}
	if _, err := io.WriteString(c.process.Stdin, strings.TrimSuffix(asked.Data, "\n")+"\n"); err != nil {
		refuseInToolbox(w, r, http.StatusGone, "COMMAND_ALREADY_COMPLETED", "command has already completed")
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// logs replays from the start, a whole line at a time. Only a client that says it is
// a recent SDK gets markers, and then every one straddles two messages.
func logs(w http.ResponseWriter, r *http.Request, c *fakeCommand) {
	marked := r.Header.Get("X-Daytona-SDK-Version") == "0.230.0" || r.Header.Get("X-Daytona-Split-Output") == "true"
	if r.URL.Query().Get("follow") != "true" {
		refuse(w, http.StatusNotImplemented, "the stand-in has only follow=true")
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // A drop has no more to it.
	ctx := conn.CloseRead(r.Context())
	select {
	case <-c.started:
	case <-ctx.Done():
		return
	}
	emit := func(stderr bool, line []byte) {
		if marker := markers[stderr]; marked {
			cut := 1 + len(line)%2
			_ = conn.Write(ctx, websocket.MessageBinary, marker[:cut])
			line = slices.Concat(marker[cut:], line)
		}
		for piece := range slices.Chunk(line, logPiece) {
			_ = conn.Write(ctx, websocket.MessageBinary, piece)
		}
	}
	partial := map[bool][]byte{}
	for chunk := range c.process.Follow(ctx, 0) {
		text := slices.Concat(partial[chunk.Stderr], bytes.ReplaceAll(chunk.Data, []byte{0}, nil)) // A shell reads it.
		whole := bytes.LastIndexByte(text, '\n') + 1
		for line := range bytes.Lines(text[:whole]) {
			emit(chunk.Stderr, line)
		}
		partial[chunk.Stderr] = text[whole:]
	}
	if ctx.Err() != nil {
		return
	}
	for stderr, rest := range partial {
		if len(rest) > 0 {
			emit(stderr, append(rest, '\n'))
		}
	}
	_ = conn.Close(websocket.StatusNormalClosure, "")
}

func upload(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	name, data := r.URL.Query().Get("path"), r.Body
	if file, _, err := r.FormFile("file"); err == nil {
		data = file
	}
	if err := b.WriteFile(r.Context(), name, data, 0o644); err != nil {
		refuseInToolbox(w, r, http.StatusBadRequest, "BAD_REQUEST", err.Error())
		return
	}
	standin.Reply(w, http.StatusOK, object{"name": path.Base(name), "path": name, "type": "file"})
}

func download(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	data, err := b.ReadFile(r.Context(), r.URL.Query().Get("path"))
	if err != nil {
		refuseInToolbox(w, r, http.StatusNotFound, "FILE_NOT_FOUND", err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(data)
}
