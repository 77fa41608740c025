package pluginhost

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/child"
)

// processRunner is how go-plugin starts and watches a process.
type processRunner struct{ *process }

func (r processRunner) Start(context.Context) (err error) {
	if r.lifeline, err = r.cmd.StdinPipe(); err != nil {
		return err
	}
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	r.stdout, r.cmd.Stdout = &greeting{ReadCloser: stdout}, theirs
	if err := r.cmd.Start(); err != nil {
		return errors.Join(err, stdout.Close())
	}
	close(r.started)
	go func() {
		_ = child.Wait(r.cmd) // cmd.ProcessState has the outcome.
		close(r.exited)
	}()
	return nil
}

func (r processRunner) Wait(context.Context) error {
	<-r.exited
	return nil
}

func (r processRunner) Kill(context.Context) error {
	r.kill()
	return nil
}

func (r processRunner) Diagnose(context.Context) string { return "" }
func (r processRunner) Stdout() io.ReadCloser           { return r.stdout }
func (r processRunner) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (r processRunner) Name() string                    { return filepath.Base(r.path) }
func (r processRunner) ID() string                      { return r.path }

func (r processRunner) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (r processRunner) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
