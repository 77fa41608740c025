package pluginhost

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"sync"
	"syscall"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/wire"
)

// greeting is a plugin's standard output, of which it keeps the start.
type greeting struct {
	io.ReadCloser
	mu    sync.Mutex
	start []byte
}

func (g *greeting) Read(data []byte) (int, error) {
	const kept = 300
	n, err := g.ReadCloser.Read(data)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.start = append(g.start, data[:min(n, kept-len(g.start))]...)
	return n, err
}

// firstLine returns what should have been the handshake, and whether there was any.
func (g *greeting) firstLine() (string, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	line, _, _ := strings.Cut(string(g.start), "\n")
	return strings.TrimSpace(line), len(g.start) > 0
}

// whyNotStarted puts go-plugin's error in a user's terms, once the process has ended.
func (p *process) whyNotStarted(err error) error {
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		return errors.New("it is no program for this system: install the build for this platform, or give a script its #! line")
	case errors.Is(err, fs.ErrNotExist) && p.cmd != nil && files.Exists(p.path):
		return errors.New("its interpreter is missing: install what its #! line names, or a static build of it")
	case p.cmd == nil || p.cmd.Process == nil:
		return err
	}
	line, spoke := p.stdout.firstLine()
	if !spoke {
		return fmt.Errorf("it ended with no handshake (%s), so it has crashed or is no Sandcastle plugin", p.cmd.ProcessState)
	}
	fields := append(strings.Split(line, "|"), "", "", "", "")
	ours := int(wire.Handshake.ProtocolVersion)
	switch theirs, bad := strconv.Atoi(fields[1]); {
	case bad != nil || fields[0] != strconv.Itoa(goplugin.CoreProtocolVersion) || fields[3] == "":
		return fmt.Errorf("it printed %q in place of the handshake, so it is no Sandcastle plugin, or it writes to standard output what belongs on standard error", line)
	case theirs < ours:
		return fmt.Errorf("it is too old: it speaks version %d of the protocol, and this Sandcastle speaks %d. Install a later version of the plugin", theirs, ours)
	case theirs > ours:
		return fmt.Errorf("it is too new: it speaks version %d of the protocol, and this Sandcastle speaks %d. Upgrade Sandcastle, or install an earlier version of the plugin", theirs, ours)
	case fields[4] != string(goplugin.ProtocolGRPC) || status.Code(err) == codes.Unimplemented:
		return errors.New("it does not serve Sandcastle's protocol over gRPC, so it may be another program's plugin")
	}
	return fmt.Errorf("after its handshake it crashed or did not listen (%s): %s", p.cmd.ProcessState, status.Convert(err).Message())
}
