package provider

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestTheAgentsWorld(t *testing.T) {
	h := newHost(t)
	t.Setenv("LEAK", "1")
	b := h.create()
	b.prints("pwd; id -un; id -u; uname -n; echo $HOME $PPID $LEAK", "/home/agent/workspace\nagent\n1000\nsandcastle\n/home/agent 1")
	b.prints("echo w > f; echo h > ~/f; echo t > /var/tmp/f; echo s > /dev/shm/f; echo > /dev/null; echo e > /dev/stderr", "e")
	if got := h.read(h.request.Workspace+"/f") + h.read(h.request.StateDir+"/home/f") + h.read(h.request.StateDir+"/tmp/f"); got != "w\nh\nt\n" {
		t.Errorf("the host has %q", got)
	}
	b.prints("ls /proc/$$/fd; ls /dev | xargs", "0\n1\n2\nfd full null ptmx pts random shm stderr stdin stdout tty urandom zero")
	b.prints("for d in /run /var /tmp; do [ ! -d $d ] || find $d -type s; done", "")
	b.keepsSecrets()

	terminal := sh("tty; stty size")
	terminal.Terminal = &sdk.TerminalSize{Columns: 90, Rows: 30}
	if out, _ := b.run(terminal); out != "/dev/pts/0\r\n30 90" {
		t.Errorf("on a terminal: %q", out)
	}
	_, err := b.Exec(t.Context(), sdk.Command{Argv: []string{"true"}, Root: true})
	if failure, ok := errors.AsType[*sdk.Failure](err); !ok || failure.Class != sdk.FailureInvalid {
		t.Errorf("as root: %v", err)
	}
}

func TestTheAgentHasNoPowers(t *testing.T) {
	b := newHost(t).create()
	b.prints(`grep -c '^Cap...:.0*$' /proc/self/status; grep -Ec '^(NoNewPrivs:.1|Seccomp:.2)$' /proc/self/status`, "5\n2")
	b.prints("touch f; chmod 755 f", "")
	b.refuses("unshare -U true", "unshare -m true", "chmod u+s f", "mknod n c 1 3", "touch /new", "touch /etc/new", "test -e /etc/shadow")

	// These ask what would be allowed, and so cannot harm a host if the answer is wrong.
	b.prints(`for f in /usr /usr/bin/env /etc/passwd /etc/resolv.conf /sandcastle/guest /proc/sysrq-trigger /proc/sys/kernel/core_pattern; do
		! [ -w $f ] || echo $f; done`, "")
	b.prints(`grep -c ' /dev/null ro,' /proc/self/mountinfo`, "1")
	b.prints(`for f in /proc/kpageflags /proc/vmallocinfo /proc/slabinfo /proc/keys; do ! (: < $f) 2>/dev/null || echo $f; done`, "")
	if os.Geteuid() == 0 {
		b.refuses("chmod g+s f")
	}
}

func TestTheGuestIsOutOfReach(t *testing.T) {
	b := newHost(t).create()
	b.refuses("readlink /proc/1/fd/0", ": < /proc/1/mem", ": < /proc/1/environ")
	b.prints("for s in $(seq 31); do kill -$s 1; done", "")
	b.prints("echo alive", "alive")
}

func TestNetwork(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	dial := sdk.Command{Argv: []string{"bash", "-c", fmt.Sprintf(": < /dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)}}

	for _, mode := range []sdk.NetworkMode{sdk.NetworkDefault, sdk.NetworkOpen, sdk.NetworkNone} {
		h := newHost(t)
		h.request.NetworkMode = mode
		b := h.create()
		out, code := b.run(dial)
		// A loopback that is down would be unreachable instead.
		if closed := mode == sdk.NetworkNone; closed != (code != 0) || closed != strings.Contains(out, "refused") {
			t.Errorf("%v: got %d and %q", mode, code, out)
		}
		for _, path := range []string{"/etc/resolv.conf", "/etc/ssl/certs/ca-certificates.crt"} {
			b.prints("cat "+path+" 2>/dev/null || :", strings.TrimSpace(h.read(path)))
		}
	}
}
