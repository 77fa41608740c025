package provider

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sandcastle-go/sandcastle/plugins/internal/cloud"
)

type startRequest struct {
	Process command `json:"process"`
	Stdin   bool    `json:"stdin"`
}

type command struct {
	Cmd  string   `json:"cmd"`
	Args []string `json:"args"`
	Cwd  string   `json:"cwd"`
}

type processRequest struct {
	Process struct {
		PID uint32 `json:"pid"`
	} `json:"process"`
	Input struct {
		Stdin []byte `json:"stdin"`
	} `json:"input,omitzero"`
}

type process struct {
	box *box
	pid uint32
	// first is the stream that started it, until Output takes that: no other replays.
	first  atomic.Pointer[stream]
	exited atomic.Bool
}

// Start uses a login shell, as E2B's SDKs do, since templates set PATH in a profile.
func (b *box) Start(ctx context.Context, script string) (cloud.Process, error) {
	request := streamRequest("Start", startRequest{Process: command{Cmd: "/bin/bash", Args: []string{"-l", "-c", script}, Cwd: "/"}, Stdin: true})
	var s *stream
	err := cloud.Afresh(ctx, func() (err error) {
		s, err = openStream(ctx, b.envd, request)
		return b.explain(ctx, err)
	})
	if err != nil {
		return nil, err
	}
	p := &process{box: b, pid: s.pid}
	p.first.Store(s)
	return p, nil
}

func (p *process) request() (r processRequest) {
	r.Process.PID = p.pid
	return r
}

// Output and Send leave retries to their caller, so that each 502 is looked into.
func (p *process) Output(ctx context.Context) (_ io.ReadCloser, err error) {
	s := p.first.Swap(nil)
	if s == nil {
		s, err = openStream(ctx, p.box.envd, streamRequest("Connect", p.request()))
	}
	if refusal, ok := errors.AsType[*streamError](err); ok && refusal.Code == notFound {
		p.exited.Store(true)
		return io.NopCloser(strings.NewReader("")), nil
	} else if err != nil {
		return nil, p.box.explain(ctx, err)
	}
	return &output{stream: s, process: p, unwatch: context.AfterFunc(ctx, s.close)}, nil
}

func (p *process) Send(ctx context.Context, lines []byte) error {
	body := p.request()
	body.Input.Stdin = lines
	err := p.box.envd.Do(ctx, rpc("SendInput", "application/json", cloud.JSON(body)))
	if _, code := cloud.Answered(err); code == notFound {
		return nil // It has exited, and its output says why.
	}
	return p.box.explain(ctx, err)
}

// Exited knows what the last stream said. If that dropped, the next one will tell.
func (p *process) Exited(context.Context) (bool, error) { return p.exited.Load(), nil }

func (p *process) Release(context.Context) {
	if s := p.first.Swap(nil); s != nil {
		s.close()
	}
}

// output is the text in a stream's events.
type output struct {
	stream  *stream
	process *process
	unwatch func() bool
	unread  []byte
}

func (o *output) Read(text []byte) (int, error) {
	for len(o.unread) == 0 {
		e, err := o.stream.next()
		if err != nil {
			return 0, err
		}
		o.unread = slices.Concat(e.Data.Stdout, e.Data.Stderr)
		if e.End != nil {
			o.process.exited.Store(true)
			o.unread = []byte(e.End.Error) // Such as "signal: killed".
		}
	}
	n := copy(text, o.unread)
	o.unread = o.unread[n:]
	return n, nil
}

func (o *output) Close() error {
	o.unwatch()
	o.stream.close()
	return nil
}
