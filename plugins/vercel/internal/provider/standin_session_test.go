package provider

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"

	"github.com/sandcastle-go/sandcastle/plugins/internal/standin"
)

const (
	maxStdinRequest = 1_000_000
	// maxUpload is not documented. It is what Vercel's functions take.
	maxUpload = 4_500_000
	// logPiece cuts the output where a reader does not expect it.
	logPiece = 20_001
)

type commandHandler func(http.ResponseWriter, *http.Request, *fakeSandbox, *standin.Process)

func (s *standIn) sessionRoutes() {
	s.bySession(standin.Start, "POST", "/cmd", s.run)
	s.bySession(standin.Upload, "POST", "/fs/write", writeFiles)
	s.bySession(standin.Download, "POST", "/fs/read", s.readFile)
	s.byCommand(standin.Send, "POST", "/stdin", s.stdin)
	s.byCommand(standin.Output, "GET", "/logs", func(w http.ResponseWriter, r *http.Request, b *fakeSandbox, p *standin.Process) {
		logs(ndjson(w), r, b, p)
	})
	s.byCommand(standin.Other, "GET", "", func(w http.ResponseWriter, r *http.Request, b *fakeSandbox, p *standin.Process) {
		if r.URL.Query().Get("wait") == "true" {
			p.Wait(r.Context())
		}
		standin.Reply(w, http.StatusOK, b.command(p))
	})
}

func (s *standIn) byCommand(op standin.Op, method, path string, handler commandHandler) {
	s.bySession(op, method, "/cmd/{command}"+path, func(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
		if p := b.Process(r.PathValue("command")); p != nil {
			handler(w, r, b, p)
		} else {
			refuse(w, http.StatusNotFound, "not_found", "Command not found")
		}
	})
}

func (b *fakeSandbox) command(p *standin.Process) object {
	return object{"command": object{
		"id": p.ID, "name": p.Argv[0], "args": p.Argv[1:], "cwd": home, "sessionId": b.ID, "startedAt": b.CreatedAt().UnixMilli(), "exitCode": p.ExitCode(),
	}}
}

func (s *standIn) run(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	asked, ok := standin.Body[struct {
		Command, Cwd                  string
		Args                          []string
		Env                           map[string]string
		Sudo, AttachStdin, Wait, Logs bool
	}](s.Cloud, w, r)
	if !ok {
		return
	}
	argv := append([]string{asked.Command}, asked.Args...)
	if asked.Sudo {
		argv = append([]string{"sudo"}, argv...)
	}
	var env []string
	for name, value := range asked.Env {
		env = append(env, name+"="+value)
	}
	p := b.Start(argv, env, asked.Cwd)
	if !asked.AttachStdin {
		p.Stdin.Close()
	}
	if !asked.Wait {
		standin.Reply(w, http.StatusOK, b.command(p))
		return
	}
	emit := ndjson(w)
	if emit(b.command(p)); asked.Logs {
		logs(emit, r, b, p)
	}
	if p.Wait(r.Context()); p.ExitCode() != nil {
		emit(b.command(p))
	}
}

func ndjson(w http.ResponseWriter) (emit func(object)) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	return func(record object) {
		_ = json.NewEncoder(w).Encode(record)
		_ = http.NewResponseController(w).Flush()
	}
}

// logs replays from the start, as text: bytes that are not UTF-8 are lost.
func logs(emit func(object), r *http.Request, b *fakeSandbox, p *standin.Process) {
	for chunk := range p.Follow(r.Context(), 0) {
		stream := map[bool]string{false: "stdout", true: "stderr"}[chunk.Stderr]
		for piece := range slices.Chunk(chunk.Data, logPiece) {
			emit(object{"stream": stream, "data": string(piece)})
		}
	}
	if b.Stopped() {
		emit(object{"stream": "error", "data": object{"code": "sandbox_stream_closed", "message": "Sandbox stream was closed"}})
	}
}

func (s *standIn) stdin(w http.ResponseWriter, r *http.Request, b *fakeSandbox, p *standin.Process) {
	if r.ContentLength > maxStdinRequest {
		refuse(w, http.StatusRequestEntityTooLarge, "payload_too_large", "Request body is too large")
		return
	}
	asked, ok := standin.Body[struct {
		Data   []byte
		Offset *int
		Close  bool
	}](s.Cloud, w, r)
	if !ok {
		return
	}
	s.mu.Lock()
	had := s.written[p]
	fresh := asked.Data[min(max(had-*cmp.Or(asked.Offset, &had), 0), len(asked.Data)):]
	s.written[p] += len(fresh)
	s.mu.Unlock()
	if len(fresh) > 0 {
		if _, err := p.Stdin.Write(fresh); err != nil {
			refuse(w, http.StatusNotFound, "not_found", "The command's input is not open")
			return
		}
	}
	if asked.Close {
		p.Stdin.Close()
	}
	answer := b.command(p)
	answer["bytesWritten"] = had + len(fresh)
	standin.Reply(w, http.StatusOK, answer)
}

func writeFiles(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	zipped, err := gzip.NewReader(http.MaxBytesReader(w, r.Body, maxUpload))
	if r.Header.Get("Content-Type") != "application/gzip" {
		err = errors.New("the content type must be application/gzip")
	}
	for archive := tar.NewReader(zipped); err == nil; {
		var header *tar.Header
		if header, err = archive.Next(); err == nil {
			err = b.WriteFile(r.Context(), path.Join(cmp.Or(r.Header.Get("X-Cwd"), home), header.Name), archive, header.FileInfo().Mode())
		}
	}
	if !errors.Is(err, io.EOF) {
		refuse(w, http.StatusBadRequest, "bad_request", err.Error())
		return
	}
	standin.Reply(w, http.StatusOK, object{})
}

func (s *standIn) readFile(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	asked, ok := standin.Body[struct{ Path string }](s.Cloud, w, r)
	if !ok {
		return
	}
	data, err := b.ReadFile(r.Context(), asked.Path)
	if err != nil {
		refuse(w, http.StatusNotFound, "not_found", err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(data)
}
