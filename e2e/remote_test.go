package e2e

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/internal/testenv"
	"github.com/sandcastle-go/sandcastle/plugins/remote"
	"github.com/sandcastle-go/sandcastle/plugins/sdk/conformance"
)

const (
	bridgeToken = "the-token-of-the-bridge"
	serversKey  = "the-key-of-the-server"
	// The default is narrower than the profiles that tests of the network choose.
	bridgeConfig = "network.mode = 'none'\n[profiles.open]\nnetwork.mode = 'open'\n[profiles.onward.sandbox]\nname = 'remote'\n"
)

// bigMachine is another world, with a server.
type bigMachine struct {
	*process
	url string
}

func newBigMachine(t testing.TB) *bigMachine {
	w := newSerialWorld(t)
	w.write(".sandcastle/config.toml", bridgeConfig)
	w.write(".sandcastle/.env", "LENT=yes\nOPENAI_API_KEY="+serversKey)
	w.env = append(w.env, "SANDCASTLE_TOKEN="+bridgeToken)
	return &bigMachine{process: &process{world: w}}
}

// serve starts the server, after the words of a command that is to run it.
func (m *bigMachine) serve(before []string, flags ...string) *bigMachine {
	m.t.Helper()
	args := append(append(before, m.program(), "serve", "--trust", "--listen", "127.0.0.1:0", "--drain-timeout", "0"), flags...)
	p := &process{world: m.world, cmd: m.command(args[0], args[1:]...), stdout: tail.New(1 << 10), stderr: tail.New(1 << 20)}
	p.cmd.Stdout, p.cmd.Stderr = p.stdout, p.stderr
	p.cmd.Cancel = func() error { return p.cmd.Process.Signal(syscall.SIGTERM) }
	must(m.t, p.cmd.Start())
	m.t.Cleanup(func() {
		if p.cmd.ProcessState == nil {
			equal(m.t, "the server's exit code", exitCodeOf(p.cmd), 0)
		}
		lacks(m.t, p.stderr.String(), bridgeToken, "a bug in", "could not be")
		m.eventually("the server's processes to end", func() bool { return len(m.processes()) == 0 })
	})
	m.eventually("the server's address", func() bool { return p.stdout.String() != "" || strings.Contains(p.stderr.String(), "error:") })
	if m.process, m.url = p, p.stdout.String(); m.url == "" {
		m.t.Fatal(p.stderr)
	}
	return m
}

func (m *bigMachine) sandboxes() []string {
	found, _ := filepath.Glob(filepath.Join(m.home, ".local/state/sandcastle/sandboxes/*/workspace"))
	return found
}

// line is the only way to a server that has a network namespace of its own.
type line struct {
	url string

	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func (m *bigMachine) serveApart() *line {
	m.t.Helper()
	nsenter, busybox := testenv.Program(m.t, "nsenter"), testenv.Program(m.t, "busybox")
	m.serve([]string{"unshare", "--user", "--map-current-user", "--keep-caps", "--net", "sh", "-ec",
		testenv.Program(m.t, "ip") + ` link set lo up; exec "$@"`, "sh"})
	scheme, address, _ := strings.Cut(m.url, "://")
	_, port, _ := net.SplitHostPort(address)
	own, _ := os.Readlink("/proc/self/ns/net")
	pid := strconv.Itoa(m.cmd.Process.Pid)
	if theirs, err := os.Readlink("/proc/" + pid + "/ns/net"); err != nil || theirs == own {
		m.t.Fatalf("the server's network is %q: %v", theirs, err)
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(m.t, err)
	l := &line{url: scheme + "://" + listener.Addr().String()}
	ctx, stop := context.WithCancel(context.Background())
	var carrying sync.WaitGroup
	carrying.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if l.admit(conn) {
				carrying.Go(func() {
					carry(conn, exec.CommandContext(ctx, nsenter, "--target", pid, "--user", "--net", "--preserve-credentials", busybox, "nc", "127.0.0.1", port))
				})
			}
		}
	})
	m.t.Cleanup(func() { _ = listener.Close(); l.cut(true); stop(); carrying.Wait() })
	return l
}

func carry(conn net.Conn, far *exec.Cmd) {
	defer conn.Close()
	in, inErr := far.StdinPipe()
	out, outErr := far.StdoutPipe()
	if errors.Join(inErr, outErr, far.Start()) != nil {
		return
	}
	go func() { _, _ = io.Copy(in, conn); _ = far.Process.Kill() }()
	_, _ = io.Copy(conn, out)
	_ = far.Process.Kill()
	_ = far.Wait()
}

func (l *line) admit(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns = append(l.conns, conn); l.down {
		_ = conn.Close()
	}
	return !l.down
}

// cut ends the connections that there are, and says whether new ones are to fail too.
func (l *line) cut(down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		_ = conn.Close()
	}
	l.down, l.conns = down, nil
}

func (w *world) withRemote(url string) *world {
	w.sandbox = []string{"--sandbox", "remote"}
	w.env = append(w.env, "SANDCASTLE_REMOTE_URL="+url, "SANDCASTLE_REMOTE_TOKEN="+bridgeToken)
	return w
}

func TestRemoteConforms(t *testing.T) {
	t.Parallel()
	m := newBigMachine(t)
	conformance.Test(t, conformance.Subject{
		Plugin: filepath.Join(testenv.Bin(t), "sandcastle-plugin-remote"), Provider: "remote",
		Options: remote.New(remote.Options{Endpoint: m.serveApart().url, Profile: "open"}).Options,
		HostEnv: map[string]string{"SANDCASTLE_REMOTE_TOKEN": bridgeToken},
	})
	equal(t, "the server's sandboxes", len(m.sandboxes()), 0)
}

func TestARemoteRunIsMergedAndItsKeyStaysHere(t *testing.T) {
	w, m, api := newWorld(t), newBigMachine(t), watchKeys(t)
	w.withRemote(m.serveApart().url)
	w.asClaude(`echo "$ANTHROPIC_API_KEY"; env; ` + callAPI + `; git add said; git commit -qm said`)
	w.sh("cp -r ../bin .; git add .; git commit -qm agent")
	w.env = append(w.env, "ANTHROPIC_API_KEY="+dummyKey, "ANTHROPIC_BASE_URL="+api.URL)
	o := w.sandcastle("run", "--json", "--prompt", "p", "--sandbox", "remote", "--env", "PATH=/home/agent/workspace/bin:/usr/bin:/bin").merged(1)
	contains(t, w.read("said"), "sandcastle-placeholder-", "bad key [redacted]")
	lacks(t, w.read("said")+o.stdout+o.stderr, dummyKey, bridgeToken)
	equal(t, "what the API saw", api.saw(), "/m "+dummyKey)
	w.expect("grep -rl "+bridgeToken+" .. || true", "")
	w.expectTidy("main")
	equal(t, "the server's sandboxes", len(m.sandboxes()), 0)
}

func TestARemoteSandboxKeepsToBothMachinesNetworkModes(t *testing.T) {
	w, m := newWorld(t), newBigMachine(t)
	w.withRemote(m.serveApart().url)
	allowed, other := greeter(t, proxied), greeter(t, proxied)
	o := w.run("curl -s "+allowed.URL+"; curl -sf "+other.URL+" || echo refused", allowing(allowed.address)...).done()
	equal(t, "what the agent got", o.Stdout, "hello\nrefused\n")
	equal(t, "the visits that were not allowed", other.visits.Load(), 0)
	w.run("true", "--network-mode", "open").failed("network mode none", "cannot widen")
	equal(t, "the server's sandboxes", len(m.sandboxes()), 0)
}

func TestACutConnectionLosesNoWork(t *testing.T) {
	w, m := newWorld(t), newBigMachine(t)
	l := m.serveApart()
	w.withRemote(l.url)
	const agent, cut = `C f$SANDCASTLE_ITERATION; if [ -e f2 ]; then echo edit > draft; PAUSE; fi`, "the connection to the server at http://127.0.0.1"

	p := w.start(agent, "--max-iterations", "2", "--branch", "blip").paused()
	l.cut(false)
	o := p.wait().failed(cut, "was cut").committed(2)
	equal(t, "the edit", w.read(o.preserved("draft")), "edit\n")
	equal(t, "the server's sandboxes", len(m.sandboxes()), 0)

	p = w.start(agent, "--max-iterations", "2", "--branch", "outage").paused()
	l.cut(true)
	o = p.wait().failed(cut, "was cut", "is kept").committed(1)
	l.cut(false)
	kept := regexp.MustCompile(`(\w+) is kept`).FindStringSubmatch(o.Error)[1]
	equal(t, "what is in it", w.sandcastle("sandbox", "exec", kept, "--", "sh", "-c", "git log -1 --format=%s; cat draft").done().stdout, "f2\nedit\n")
	w.sandcastle("sandbox", "rm", kept).done()
	equal(t, "the server's sandboxes", len(m.sandboxes()), 0)
}

func TestARemoteRunEndsBeforeItsServerStops(t *testing.T) {
	w, m := newWorld(t), newBigMachine(t).serve(nil, "--drain-timeout", "1h")
	p := w.withRemote(m.url).start("PAUSE; C f", merge...).paused()
	m.signal(syscall.SIGTERM)
	m.eventually("the server to drain", func() bool { return strings.Contains(m.stderr.String(), "Shutting down") })
	m.goOnIn(m.sandboxes()[0])
	p.wait().done().committed(1)
	w.expect("cat f", "x")
	m.wait().done()
}

func TestRemoteGuardsItsToken(t *testing.T) {
	w, m := newWorld(t), newBigMachine(t)
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	must(t, err)
	m.write("../key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	m.write("../cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	w.withRemote(m.serve(nil, "--tls-cert", "../cert.pem", "--tls-key", "../key.pem").url)

	w.run("true").exited(1, "is not trusted", "ca_file")
	w.sandbox = append(w.sandbox, "--sandbox-opt", "ca_file="+m.path("../cert.pem"))
	w.run("C f").merged(1)
	id := strings.TrimSpace(w.sandcastle(append([]string{"sandbox", "create"}, w.sandbox...)...).done().stdout)
	port := strings.Fields(w.sandcastle("sandbox", "port", id, "80").done().stdout)[0]
	contains(t, port, "https://")
	w.expect("curl -s -o /dev/null -w '%{http_code}' --cacert "+m.path("../cert.pem")+" "+port, "401")
	w.run("true", "--sandbox-opt", "profile=opne").refused("no profile", "open")
	w.run("true", "--sandbox-opt", "profile=onward").refused("remote too")

	// Of the addresses that are not named as the loopback's, this one leads nowhere else.
	plain := greeter(t, "127.0.0.1")
	unnamed := "endpoint=" + strings.Replace(plain.URL, "127.0.0.1", "0.0.0.0", 1)
	w.run("true", "--sandbox-opt", unnamed).refused("unencrypted", "allow_plaintext")
	equal(t, "the visits", plain.visits.Load(), 0)
	w.run("true", "--sandbox-opt", unnamed, "--sandbox-opt", "allow_plaintext=true").exited(1, "it answered 200")
	lacks(t, w.run("true", "--sandbox-opt", "endpoint="+m.url+"/#token="+bridgeToken).refused("the token goes in").stderr, bridgeToken)

	w.write(".sandcastle/config.toml", "[sandbox]\nname = 'remote'\nendpoint = '"+plain.URL+"'\n")
	w.sandcastle("sandbox", "create").refused("send your SANDCASTLE_REMOTE_TOKEN and the repository to " + plain.URL)
	w.sh("rm .sandcastle/config.toml")
	w.env = append(w.env, "SANDCASTLE_REMOTE_TOKEN=a-token-that-is-wrong")
	w.run("true").exited(1, "refused the token")
}
