package standin

import (
	"context"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const exitKilled = 128 + 9

// Process is a command in a [Machine]. It runs on whether or not anyone follows it.
type Process struct {
	// ID is lower-case letters and digits, and Number counts from 1 in its machine.
	ID     string
	Number int
	// Argv and Env are what a service would log.
	Argv, Env []string
	// Stdin is open until it is closed. A write fails once the process has exited.
	Stdin io.WriteCloser

	kill    context.CancelFunc
	signals chan sdk.Signal

	mu      sync.Mutex
	log     []Chunk
	code    int
	exited  bool
	changed chan struct{}
}

// Chunk is a piece of a process's output.
type Chunk struct {
	Stderr bool
	Data   []byte
}

// Start runs a program as the user, in dir or else the home. For root, put sudo first.
func (m *Machine) Start(argv, env []string, dir string) *Process {
	ctx, kill := context.WithCancel(context.Background())
	stdin, feed := io.Pipe()
	p := &Process{ID: newID(), Argv: argv, Env: env, Stdin: feed, kill: kill, signals: make(chan sdk.Signal, 8), changed: make(chan struct{})}
	m.mu.Lock()
	m.processes = append(m.processes, p)
	p.Number = len(m.processes)
	m.mu.Unlock()
	go func() {
		defer kill()
		exit, err := m.init.Exec(ctx, sdk.Command{
			Argv: argv, Env: env, Dir: dir, KeepChildren: true,
			Stdin: stdin, Stdout: logger{p, false}, Stderr: logger{p, true}, Signals: p.signals,
		})
		if err != nil {
			exit.Code = exitKilled
		}
		_ = stdin.Close()
		p.update(func() { p.code, p.exited = exit.Code, true })
	}()
	return p
}

// Processes returns all that were started, oldest first.
func (m *Machine) Processes() []*Process {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.processes)
}

// Process returns the one with that ID, or nil.
func (m *Machine) Process(id string) *Process {
	for _, p := range m.Processes() {
		if p.ID == id {
			return p
		}
	}
	return nil
}

type logger struct {
	process *Process
	stderr  bool
}

func (l logger) Write(data []byte) (int, error) {
	p := l.process
	p.update(func() { p.log = append(p.log, Chunk{l.stderr, slices.Clone(data)}) })
	return len(data), nil
}

func (p *Process) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	close(p.changed)
	p.changed = make(chan struct{})
}

// Log returns its output so far.
func (p *Process) Log() []Chunk {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clip(p.log)
}

// Follow yields its output from a place in the Log on, until it exits or ctx ends.
func (p *Process) Follow(ctx context.Context, from int) iter.Seq[Chunk] {
	return func(yield func(Chunk) bool) {
		for ctx.Err() == nil {
			p.mu.Lock()
			rest, exited, changed := p.log[from:], p.exited, p.changed
			p.mu.Unlock()
			switch {
			case len(rest) > 0:
				if from++; !yield(rest[0]) {
					return
				}
			case exited:
				return
			default:
				select {
				case <-changed:
				case <-ctx.Done():
				}
			}
		}
	}
}

// Wait returns when it has exited or ctx ends.
func (p *Process) Wait(ctx context.Context) {
	for range p.Follow(ctx, len(p.Log())) {
	}
}

// ExitCode is as a shell gives it, or nil while it runs.
func (p *Process) ExitCode() *int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.exited {
		return nil
	}
	return new(p.code)
}

// Terminate sends SIGTERM to it and its descendants.
func (p *Process) Terminate() {
	select {
	case p.signals <- sdk.SignalTerminate:
	default:
	}
}

// Kill sends them SIGKILL.
func (p *Process) Kill() { p.kill() }
