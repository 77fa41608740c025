package standin

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Machine is one sandbox of a [Cloud].
type Machine struct {
	// ID is lower-case letters and digits.
	ID     string
	Labels map[string]string

	cloud *Cloud
	disk  string
	init  *guest.Client
	stop  func()

	mu        sync.Mutex
	createdAt time.Time
	endsAt    time.Time
	stopped   bool
	processes []*Process
}

// Boot makes a machine, which stops by itself after lifetime unless that is zero.
func (c *Cloud) Boot(labels map[string]string, lifetime time.Duration) (*Machine, error) {
	m := &Machine{ID: newID(), Labels: labels, cloud: c}
	if err := m.boot(); err != nil {
		c.t.Errorf("the stand-in cannot make a machine: %v", err)
		return nil, err
	}
	if m.createdAt = time.Now(); lifetime > 0 {
		m.endsAt = m.createdAt.Add(lifetime)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.machines = append(c.machines, m)
	return m, nil
}

func newID() string { return strings.ToLower(rand.Text()[:20]) }

func (m *Machine) boot() (err error) {
	image := m.cloud.image
	if m.disk, err = os.MkdirTemp(image.dir, "disk"); err != nil {
		return err
	}
	args, err := image.arguments(m.disk)
	if err != nil {
		return err
	}
	bwrap := exec.Command(image.bwrap, args...)
	bwrap.Env, bwrap.Stderr = image.env(), os.Stderr
	in, inErr := bwrap.StdinPipe()
	out, outErr := bwrap.StdoutPipe()
	if err := errors.Join(inErr, outErr, bwrap.Start()); err != nil {
		return err
	}
	m.stop = sync.OnceFunc(func() {
		_ = in.Close() // Its first process ends, and the kernel kills the rest.
		_ = bwrap.Wait()
	})
	m.init, err = guest.Connect(context.Background(), struct {
		io.Reader
		io.WriteCloser
	}{out, in})
	return err
}

// CreatedAt is when it was made.
func (m *Machine) CreatedAt() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.createdAt
}

// EndsAt is when it stops by itself, or zero.
func (m *Machine) EndsAt() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.endsAt
}

// SetEnd moves that, either way.
func (m *Machine) SetEnd(end time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.endsAt = end
}

// Age makes it as if so much time had passed.
func (m *Machine) Age(by time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.createdAt = m.createdAt.Add(-by); !m.endsAt.IsZero() {
		m.endsAt = m.endsAt.Add(-by)
	}
}

// Stopped reports whether it has expired, or been stopped or deleted.
func (m *Machine) Stopped() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stopped
}

// Stop ends it for good, and leaves it among the cloud's machines.
func (m *Machine) Stop() {
	m.mu.Lock()
	m.stopped = true
	m.mu.Unlock()
	m.stop()
}

// Delete stops it and takes it from among them.
func (m *Machine) Delete() {
	m.Stop()
	c := m.cloud
	c.mu.Lock()
	defer c.mu.Unlock()
	c.machines = slices.DeleteFunc(c.machines, func(other *Machine) bool { return other == m })
}

// WriteFile writes a file as the user, and makes its folder.
func (m *Machine) WriteFile(ctx context.Context, path string, data io.Reader, mode fs.FileMode) error {
	return m.run(ctx, data, nil, `mkdir -p "$(dirname "$1")" && cat >"$1" && chmod "$2" "$1"`, path, fmt.Sprintf("%o", mode.Perm()))
}

// ReadFile reads a file as the user.
func (m *Machine) ReadFile(ctx context.Context, path string) ([]byte, error) {
	var data bytes.Buffer
	err := m.run(ctx, nil, &data, `cat -- "$1"`, path)
	return data.Bytes(), err
}

func (m *Machine) run(ctx context.Context, stdin io.Reader, stdout io.Writer, script string, args ...string) error {
	var complaint strings.Builder
	exit, err := m.init.Exec(ctx, sdk.Command{Argv: append([]string{"bash", "-c", script, "bash"}, args...), Stdin: stdin, Stdout: stdout, Stderr: &complaint})
	if err == nil && exit.Code != 0 {
		return errors.New(strings.TrimSpace(complaint.String()))
	}
	return err
}
