package provider

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/standin"
)

// outputPiece is what envd reads at once.
const outputPiece = 32 << 10

type fakeSelector struct {
	Process struct{ PID int }
	Input   struct{ Stdin []byte }
}

func (s *standIn) gatewayRoutes() {
	s.gateway(standin.Other, "/", forward)
	s.gateway(standin.Other, "GET /health", func(w http.ResponseWriter, _ *http.Request, _ *fakeSandbox) { w.WriteHeader(http.StatusNoContent) })
	s.envd(standin.Upload, "POST /files", upload)
	s.envd(standin.Download, "GET /files", download)
	s.envd(standin.Start, "POST /process.Process/Start", start)
	s.envd(standin.Output, "POST /process.Process/Connect", rejoin)
	s.envd(standin.Send, "POST /process.Process/SendInput", s.sendInput)
}

func (s *standIn) gateway(op standin.Op, pattern string, handler sandboxHandler) {
	s.Handle(op, pattern, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(fmt.Sprint(r.URL, r.Header), testKey) {
			s.t.Errorf("the API key was sent to the sandbox, in %s", pattern)
		}
		if b := s.find(r.Header.Get("E2b-Sandbox-Id")); b != nil && !b.paused() {
			handler(w, r, b)
		} else {
			refuse(w, http.StatusBadGateway, "The sandbox was not found")
		}
	})
}

func (s *standIn) envd(op standin.Op, pattern string, handler sandboxHandler) {
	s.gateway(op, pattern, func(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
		switch {
		case r.Header.Get("E2b-Sandbox-Port") != "49983":
			forward(w, r, b)
		case r.Header.Get("X-Access-Token") != b.accessToken:
			refuse(w, http.StatusUnauthorized, "The access token is missing or wrong")
		case r.URL.Path == "/files" && !b.knowsUser(r.URL.Query().Get("username")):
			refuse(w, http.StatusBadRequest, "The username is missing or wrong")
		default:
			handler(w, r, b)
		}
	})
}

func (b *fakeSandbox) knowsUser(name string) bool {
	return name == "user" || name == "" && b.envdVersion() >= "0.4.0"
}

func forward(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	port, _ := strconv.Atoi(r.Header.Get("E2b-Sandbox-Port"))
	b.mu.Lock()
	if b.ports[port] == "" {
		b.ports[port] = b.Publish(port, "e2b-traffic-access-token", b.trafficToken)
	}
	target, _ := url.Parse(b.ports[port])
	b.mu.Unlock()
	httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
}

func upload(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	name := r.URL.Query().Get("path")
	file, _, err := r.FormFile("file")
	if err == nil {
		err = b.WriteFile(r.Context(), name, file, 0o644)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	standin.Reply(w, http.StatusOK, []object{{"name": path.Base(name), "path": name, "type": "file"}})
}

func download(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	data, err := b.ReadFile(r.Context(), r.URL.Query().Get("path"))
	if err != nil {
		refuse(w, http.StatusNotFound, err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(data)
}

// unframe reads a stream's request, or else refuses it and reports false.
func unframe[T any](w http.ResponseWriter, r *http.Request) (asked T, ok bool) {
	body, _ := io.ReadAll(r.Body)
	switch {
	case r.Header.Get("Content-Type") != "application/connect+json":
		w.WriteHeader(http.StatusUnsupportedMediaType)
	case len(body) < 5 || body[0] != 0 || int(binary.BigEndian.Uint32(body[1:])) != len(body)-5 || json.Unmarshal(body[5:], &asked) != nil:
		refuseStream(w, "invalid_argument", "the request is not one frame of JSON")
	default:
		return asked, true
	}
	return asked, false
}

func writeFrame(w http.ResponseWriter, flags byte, message object) {
	text, _ := json.Marshal(message)
	w.Header().Set("Content-Type", "application/connect+json")
	_, _ = w.Write(append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(text))), text...))
	_ = http.NewResponseController(w).Flush()
}

func refuseStream(w http.ResponseWriter, code, message string) {
	writeFrame(w, 2, object{"error": object{"code": code, "message": message}})
}

func start(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	asked, ok := unframe[struct {
		Process struct {
			Cmd, Cwd string
			Args     []string
			Envs     map[string]string
		}
		Stdin *bool
	}](w, r)
	if !ok {
		return
	}
	if user, _, _ := r.BasicAuth(); !b.knowsUser(user) {
		refuseStream(w, "unauthenticated", "no user specified")
		return
	}
	var env []string
	for name, value := range asked.Process.Envs {
		env = append(env, name+"="+value)
	}
	p := b.Start(append([]string{asked.Process.Cmd}, asked.Process.Args...), env, asked.Process.Cwd)
	if !*cmp.Or(asked.Stdin, new(true)) {
		p.Stdin.Close()
	}
	if limit, _ := strconv.Atoi(r.Header.Get("Connect-Timeout-Ms")); limit > 0 {
		time.AfterFunc(time.Duration(limit)*time.Millisecond, p.Kill)
	}
	events(w, r, b, p, 0)
}

// rejoin replays nothing. E2B forgets an exit after 30 seconds, and the stand-in at once.
func rejoin(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	asked, ok := unframe[fakeSelector](w, r)
	switch p := b.running(asked.Process.PID); {
	case !ok:
	case p == nil:
		refuseStream(w, "not_found", "process not found")
	default:
		events(w, r, b, p, len(p.Log()))
	}
}

func (b *fakeSandbox) running(pid int) *standin.Process {
	for _, p := range b.Processes() {
		if p.Number == pid && p.ExitCode() == nil {
			return p
		}
	}
	return nil
}

func events(w http.ResponseWriter, r *http.Request, b *fakeSandbox, p *standin.Process, from int) {
	emit := func(kind string, fields object) { writeFrame(w, 0, object{"event": object{kind: fields}}) }
	emit("start", object{"pid": p.Number})
	emit("keepalive", object{})
	for chunk := range p.Follow(r.Context(), from) {
		for piece := range slices.Chunk(chunk.Data, outputPiece) {
			emit("data", object{map[bool]string{false: "stdout", true: "stderr"}[chunk.Stderr]: piece})
		}
	}
	// Zero values are left out.
	switch code := p.ExitCode(); {
	case code == nil, b.Stopped():
		panic(http.ErrAbortHandler)
	case *code == 0:
		emit("end", object{"exited": true, "status": "exit status 0"})
	case *code == 128+9:
		emit("end", object{"exitCode": -1, "status": "signal: killed", "error": "signal: killed"})
	default:
		status := fmt.Sprint("exit status ", *code)
		emit("end", object{"exitCode": *code, "exited": true, "status": status, "error": status})
	}
	writeFrame(w, 2, object{})
}

func (s *standIn) sendInput(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	if r.Header.Get("Content-Type") != "application/json" {
		w.WriteHeader(http.StatusUnsupportedMediaType)
		return
	}
	asked, ok := standin.Body[fakeSelector](s.Cloud, w, r)
	if !ok {
		return
	}
	if p := b.running(asked.Process.PID); p == nil {
		standin.Reply(w, http.StatusNotFound, object{"code": "not_found", "message": "process not found"})
	} else if _, err := p.Stdin.Write(asked.Input.Stdin); err != nil {
		standin.Reply(w, http.StatusInternalServerError, object{"code": "internal", "message": "error writing to stdin"})
	} else {
		standin.Reply(w, http.StatusOK, object{})
	}
}
