package cli

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/tail"
)

// Stream is the standard input and output of a `container run` or `exec`.
type Stream struct {
	in, out   *os.File
	complaint *tail.Buffer
	process   *os.Process
	exited    chan struct{}
}

// Start starts a command that lasts until its input ends. This process alone holds
// that pipe, so it ends with this process too, however that dies.
func (p *Program) Start(args ...string) (*Stream, error) {
	stdin, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	out, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer stdout.Close()
	s := &Stream{in: in, out: out, complaint: tail.New(maxComplaint), exited: make(chan struct{})}
	cmd := p.command(context.Background(), args)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, s.complaint
	// Killed with the plugin's group, it could leave a machine that it had half started.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.process = cmd.Process
	go func() {
		_ = cmd.Wait() // What went wrong is in the complaint.
		close(s.exited)
	}()
	return s, nil
}

func (s *Stream) Read(p []byte) (int, error)  { return s.out.Read(p) }
func (s *Stream) Write(p []byte) (int, error) { return s.in.Write(p) }

// Close ends the command's input, and does not wait.
func (s *Stream) Close() error { return errors.Join(s.in.Close(), s.out.Close()) }

// Wait follows Close, and returns the end of the command's standard error. It kills
// a command that does not exit, which the container does not notice.
func (s *Stream) Wait() (complaint string) {
	select {
	case <-s.exited:
	case <-time.After(exitLimit):
		_ = s.process.Kill()
		<-s.exited
	}
	return s.complaint.String()
}
