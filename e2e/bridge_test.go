package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// bridgeMessage is spelled out here, so that the names on the wire are what is tested.
type bridgeMessage struct {
	ID     json.RawMessage
	Result json.RawMessage
	Error  struct{ Code, Message string }

	Event, SandboxID, RunID, Stream, Path, Change, MediaType, URL, Text string
	Timestamp                                                           time.Time
	Data                                                                json.RawMessage
	ExitCode, Size, Port, Credit                                        int
	Cancelled                                                           bool
}

// bridgeClient is what a page would write. It gives its token as a browser does.
type bridgeClient struct {
	t      testing.TB
	conn   *websocket.Conn
	lastID int
	events []bridgeMessage
}

func (m *bigMachine) connect() *bridgeClient {
	m.t.Helper()
	conn, _, err := websocket.Dial(m.t.Context(), m.url+"/bridge", &websocket.DialOptions{ //nolint:bodyclose // Dial does.
		Subprotocols: []string{"sandcastle.bearer." + base64.RawURLEncoding.EncodeToString([]byte(bridgeToken)), "sandcastle.bridge.v1"},
	})
	must(m.t, err)
	equal(m.t, "the subprotocol", conn.Subprotocol(), "sandcastle.bridge.v1")
	conn.SetReadLimit(-1)
	m.t.Cleanup(func() { _ = conn.CloseNow() })
	return &bridgeClient{t: m.t, conn: conn}
}

// newSession has the sandboxId "s".
func newSession(t *testing.T) (*bigMachine, *bridgeClient) {
	t.Parallel()
	m := newBigMachine(t).serve(nil)
	c := m.connect()
	c.ok("session.create", `"sandboxId": "s"`)
	return m, c
}

func (c *bridgeClient) send(text string) {
	must(c.t, c.conn.Write(c.t.Context(), websocket.MessageText, []byte(text)))
}

func (c *bridgeClient) next() (message bridgeMessage) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	_, raw, err := c.conn.Read(ctx)
	must(c.t, err)
	must(c.t, json.Unmarshal(raw, &message))
	if message.Event != "" {
		if c.events = append(c.events, message); message.SandboxID == "" || message.Timestamp.IsZero() {
			c.t.Errorf("an event lacks its sandboxId or its timestamp: %s", raw)
		}
	}
	return message
}

func (c *bridgeClient) call(method, fields string) bridgeMessage {
	c.t.Helper()
	c.lastID++
	c.send(fmt.Sprintf(`{"id": %d, "method": %q, "params": {%s}}`, c.lastID, method, fields))
	for {
		if message := c.next(); string(message.ID) == strconv.Itoa(c.lastID) {
			return message
		}
	}
}

func (c *bridgeClient) ok(method, fields string) string {
	c.t.Helper()
	answer := c.call(method, fields)
	if answer.Result == nil {
		c.t.Fatalf("%s {%.200s}: %v", method, fields, answer.Error)
	}
	return string(answer.Result)
}

func (c *bridgeClient) fails(method, fields, code string, says ...string) {
	c.t.Helper()
	answer := c.call(method, fields)
	equal(c.t, fmt.Sprintf("the code of %s {%.200s} (%s)", method, fields, answer.Error.Message), answer.Error.Code, code)
	contains(c.t, answer.Error.Message, says...)
}

func (c *bridgeClient) start(id, command, more string) {
	c.t.Helper()
	c.ok("run.start", fmt.Sprintf(`"sandboxId": "s", "runId": %q, "command": %q%s`, id, command, more))
}

func (c *bridgeClient) await(kind, runID string) bridgeMessage {
	c.t.Helper()
	for seen := 0; ; seen++ {
		for len(c.events) == seen {
			c.next()
		}
		if event := c.events[seen]; event.Event == kind && event.RunID == runID {
			return event
		}
	}
}

func (c *bridgeClient) printed(runID, stream string) string {
	var all strings.Builder
	for _, event := range c.events {
		if event.Event == "output" && event.RunID == runID && event.Stream == stream {
			var text string
			must(c.t, json.Unmarshal(event.Data, &text))
			all.WriteString(text)
		}
	}
	return all.String()
}

// sh returns what a command prints.
func (c *bridgeClient) sh(command, more string) string {
	c.t.Helper()
	id := "r" + strconv.Itoa(c.lastID)
	c.start(id, command, more)
	equal(c.t, "the error of "+command, c.await("exit", id).Error.Message, "")
	return c.printed(id, "stdout")
}

func (c *bridgeClient) changes() string {
	var all []string
	for _, e := range c.events {
		if e.Event == "file" || e.Event == "artifact" {
			all = append(all, fmt.Sprint(e.Event, " ", e.Path, " ", e.Change+e.MediaType, " ", e.Size))
		}
	}
	c.events = nil
	return strings.Join(all, "; ")
}

const inS = `"sandboxId": "s", `

func TestTheBridgeDrivesASandbox(t *testing.T) {
	m, c := newSession(t)
	contains(t, c.ok("host.status", ""), `"protocol":1`, `"profiles":["onward","open"]`, `"sessions":1`)

	c.ok("fs.write", inS+`"path": "./src/é.txt", "content": "one\n"`)
	c.ok("fs.write", inS+`"path": "raw", "content": {"base64": "AP8="}`)
	equal(t, "the events", c.changes(), "file src/é.txt written 4; file raw written 2")
	equal(t, "the text", c.ok("fs.read", inS+`"path": "src/é.txt"`), `{"content":"one\n"}`)
	equal(t, "the bytes", c.ok("fs.read", inS+`"path": "raw", "binary": true`), `{"content":{"base64":"AP8="}}`)
	equal(t, "the list", c.ok("fs.list", `"sandboxId": "s"`), `{"entries":[{"name":"raw","type":"file"},{"name":"src","type":"folder"}]}`)

	contains(t, c.ok("checkpoint.create", inS+`"label": "clean"`), `"label":"clean"`)
	c.sh("rm raw; echo two > src/é.txt; mkdir out; echo png > 'out/a b.png'", `, "watch": true, "artifacts": "out"`)
	equal(t, "the events", c.changes(), "file out/a b.png written 4; artifact out/a b.png image/png 4; file raw deleted 0; file src/é.txt written 4")
	c.sh("echo > elsewhere; echo > out/new", `, "artifacts": "out/"`)
	contains(t, c.ok("checkpoint.restore", inS+`"checkpoint": "clean"`), `"undo":{`)
	equal(t, "the events", c.changes(), "artifact out/new application/octet-stream 1; file . restored 0")
	equal(t, "the files", c.sh("ls; cat src/*", ""), "raw\nsrc\none\n")
	equal(t, "the checkpoints", strings.Count(c.ok("checkpoint.list", `"sandboxId": "s"`), `"tree"`), 2)

	// The two bytes of é come apart, since the second waits for the input.
	c.start("talk", `printf 'a\303'; read -r word; printf '\251\377'; echo "$word$V" >&2; exit 3`, `, "stdin": true, "env": ["V=!"]`)
	c.await("output", "talk")
	c.ok("stream.write", `"streamId": "talk", "data": "hi\n", "end": true`)
	equal(t, "the exit code", c.await("exit", "talk").ExitCode, 3)
	equal(t, "the output", c.printed("talk", "stdout")+c.printed("talk", "stderr"), "aé\uFFFDhi!\n")

	c.start("stubborn", `trap '' TERM; echo ready; sleep 600`, "")
	c.await("output", "stubborn")
	c.fails("run.cancel", `"sandboxId": "other", "runId": "stubborn"`, "not-found", "in the session s")
	c.ok("run.cancel", inS+`"runId": "stubborn"`)
	equal(t, "whether it was cancelled", c.await("exit", "stubborn").Cancelled, true)

	other := m.connect()
	other.ok("session.attach", `"sandboxId": "s"`)
	other.start("cut", "echo ready; sleep 600", "")
	other.await("output", "cut")
	equal(t, "the removal", c.ok("session.destroy", `"sandboxId": "s"`), `{"removed":true}`)
	equal(t, "the other client's run", other.await("exit", "cut").Error.Code, "gone")
	equal(t, "the sandboxes", len(m.sandboxes()), 0)
}

func TestAClientOfTheBridgeHasNoPowerOverTheHost(t *testing.T) {
	m, c := newSession(t)
	for _, field := range []string{"hooks", "mounts", "dir", "env", "reference", "sandbox", "allowHosts", "trust"} {
		c.fails("session.create", `"`+field+`": "x"`, "invalid", "unknown field", field)
	}
	c.fails("session.create", `"networkMode": "open"`, "unavailable", "cannot widen")
	c.fails("session.create", `"networkMode": "public"`, "invalid", "none or open")
	contains(t, c.ok("session.create", `"profile": "open", "networkMode": "none"`), `"networkMode":"none"`)
	env := c.sh("env", "")
	contains(t, env, "LENT=yes")
	lacks(t, env, bridgeToken, serversKey)

	var own struct{ ID, Reference string }
	must(t, json.Unmarshal([]byte(m.sandcastle("sandbox", "create", "--name", "bridge-mine", "--json").done().stdout), &own))
	c.fails("session.attach", `"sandboxId": "`+own.Reference+`"`, "invalid")
	for _, id := range []string{own.ID, "mine"} {
		c.fails("session.attach", `"sandboxId": "`+id+`"`, "gone")
		equal(t, "the removal", c.ok("session.destroy", `"sandboxId": "`+id+`"`), `{"removed":false}`)
	}
	equal(t, "the sandboxes", len(m.sandboxes()), 3)

	c.sh("ln -s /etc link", "")
	for _, path := range []string{"../x", m.path("a.txt"), "link/passwd"} {
		contains(t, c.call("fs.read", inS+`"path": "`+path+`"`).Error.Message, "workspace")
	}

	// --trust was for the config as it was.
	m.write(".sandcastle/config.toml", "[sandbox]\nmounts = [{host = '"+m.repo+"', sandbox = '/lent'}]\n[profiles.late]\n")
	c.fails("session.create", `"profile": "late"`, "invalid", "unknown profile")
	c.ok("session.destroy", `"sandboxId": "s"`)
	c.ok("session.create", `"sandboxId": "s"`)
	equal(t, "what is mounted", c.sh("ls /lent", ""), "")
}

func TestTheBridgeNamesWhatIsWrongAndGoesOn(t *testing.T) {
	m, c := newSession(t)
	for _, text := range []string{"", "nonsense", "[]", `{"method": 1}`, `{"method": "host.status"} {}`, `{"method": "host.status", "params": []}`} {
		c.send(text)
		equal(t, "the code for "+text, c.next().Error.Code, "invalid")
	}
	c.sh("printf '\\377' > raw", "")
	c.start("busy", "sleep 600", "")
	for _, wrong := range [][]string{
		{"fs.raed", "", "unknown-method", "fs.read"},
		{"fs.read", `"sandboxId": "other"`, "not-found", "session.attach"},
		{"fs.read", inS + `"path": "missing"`, "not-found", "missing"},
		{"fs.read", inS + `"path": "raw"`, "invalid", "binary"},
		{"fs.write", inS + `"path": "raw"`, "invalid", "content"},
		{"fs.write", inS + `"path": "raw", "content": {"base64": "*"}`, "invalid", "base64"},
		{"session.create", `"sandboxId": "s"`, "conflict", "already"},
		{"session.create", `"sandboxId": "../s"`, "invalid", "lower-case"},
		{"session.create", `"lifetimeSeconds": "1h"`, "invalid", "lifetimeSeconds"},
		{"run.start", `"sandboxId": "s"`, "invalid", "command"},
		{"run.start", inS + `"argv": ["a\u0000"]`, "invalid", "NUL"},
		{"run.start", inS + `"command": "true", "env": ["HOME"]`, "invalid", "NAME=value"},
		{"run.start", inS + `"command": "true", "artifacts": "a/../.."`, "invalid", "workspace"},
		{"run.start", inS + `"command": "` + strings.Repeat(" ", 3<<20) + `"`, "limit", "2 MiB"},
		{"run.start", inS + `"command": "true", "runId": "busy"`, "conflict", "already"},
		{"run.cancel", `"runId": "none"`, "not-found", "none"},
		{"stream.write", `"streamId": "busy", "data": "x"`, "invalid", "stdin"},
		{"port.expose", inS + `"port": 70000`, "invalid", "port"},
		{"tunnel.dial", inS + `"port": 9, "tunnelId": "t"`, "unavailable", "9"},
		{"checkpoint.restore", inS + `"checkpoint": "none"`, "not-found", "none"},
	} {
		c.fails(wrong[0], wrong[1], wrong[2], wrong[3])
	}
	equal(t, "the file", c.ok("fs.read", inS+`"path": "raw", "binary": true`), `{"content":{"base64":"/w=="}}`)

	_, response, err := websocket.Dial(t.Context(), m.url+"/bridge", &websocket.DialOptions{ //nolint:bodyclose // Dial does.
		Subprotocols: []string{"sandcastle.bridge.v2"}, HTTPHeader: http.Header{"Authorization": {"Bearer " + bridgeToken}},
	})
	if err == nil || response.StatusCode != http.StatusBadRequest {
		t.Errorf("a later version: %v", err)
	}
	_ = c.conn.Write(t.Context(), websocket.MessageText, make([]byte, 24<<20+2)) // The read tells.
	if _, _, err := c.conn.Read(t.Context()); err == nil {
		t.Error("a message above the limit was answered")
	}
}

func TestTheBridgeHoldsBackWhatIsNotRead(t *testing.T) {
	m, c := newSession(t)
	c.start("held", "seq 30000", `, "window": 1`)
	first := c.await("output", "held")
	c.sh("sleep 0.2", "")
	held := slices.DeleteFunc(slices.Clone(c.events), func(e bridgeMessage) bool { return e.RunID != "held" })
	equal(t, "the events without an ack", len(held), 1)
	for event := first; event.Event != "exit"; event = c.next() {
		c.send(fmt.Sprintf(`{"method": "stream.ack", "params": {"streamId": "held", "credit": %d}}`, event.Credit))
	}
	equal(t, "the lines", strings.Count(c.printed("held", "stdout"), "\n"), 30000)

	c.start("deaf", "sleep 600", `, "stdin": true`)
	for range 64 {
		c.send(`{"method": "stream.write", "params": {"streamId": "deaf", "data": "` + strings.Repeat("x", 256<<10) + `"}}`)
	}
	equal(t, "the end of a run that was flooded", c.await("exit", "deaf").Error.Code, "limit")

	// This client reads no more, which holds up neither another nor the session's end.
	c.start("flood", "echo > begun; yes", "")
	other := m.connect()
	other.ok("session.attach", `"sandboxId": "s"`)
	equal(t, "the other's output", other.sh("until [ -e begun ]; do sleep 0.05; done; sleep 0.3; echo free", ""), "free\n")
	other.ok("session.destroy", `"sandboxId": "s"`)
}

func TestAnExposedPortIsApartFromTheServer(t *testing.T) {
	m, c := newSession(t)
	c.ok("fs.write", inS+`"path": "cgi-bin/env", "content": "#!/bin/sh\nprintf 'Set-Cookie: sandcastle_port_1=x\\r\\nSet-Cookie: app=1\\r\\n\\r\\n'; env"`)
	var port struct {
		URL, BrowserURL string
		Headers         map[string]string
	}
	must(t, json.Unmarshal([]byte(c.ok("port.expose", inS+`"port": 3000`)), &port))
	if event := c.await("port", ""); event.Port != 3000 || event.URL != port.URL || strings.HasPrefix(port.URL, m.url+"/") {
		t.Errorf("the port is at %s, the server at %s, and the event is %+v", port.URL, m.url, event)
	}
	jar, _ := cookiejar.New(nil)
	client := http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}
	get := func(url string, headers ...string) string {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		for pair := range slices.Chunk(headers, 2) {
			request.Header.Set(pair[0], pair[1])
		}
		response, err := client.Do(request)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return fmt.Sprint(response.StatusCode, response.Header["Set-Cookie"], string(body))
	}
	page, key := port.URL+"cgi-bin/env", port.Headers["Sandcastle-Port-Key"]
	contains(t, get(page, "Sandcastle-Port-Key", key), "502 ")
	c.start("web", "chmod +x cgi-bin/env; echo home > index.html; busybox httpd -f -p 3000", "")
	m.eventually("the page", func() bool { return strings.HasPrefix(get(port.URL, "Sandcastle-Port-Key", key), "200 ") })

	for _, stranger := range []string{get(page), get(page, "Sandcastle-Port-Key", "x"), get(page, "Authorization", "Bearer "+bridgeToken), get(port.BrowserURL + "x")} {
		contains(t, stranger, "401 ")
	}
	contains(t, get(port.BrowserURL), "200 ", "home")
	contains(t, get(page), "200 [app=1]")
	seen := get(page, "Authorization", "Bearer "+bridgeToken, "Sandcastle-Port-Key", key)
	contains(t, seen, "HTTP_COOKIE=app=1\n")
	lacks(t, seen, bridgeToken, key)
	contains(t, get(page, "Origin", "http://127.0.0.1:1"), "401 ")

	c.ok("fs.write", inS+`"path": "echo", "content": "sed '/^.$/q' >/dev/null; printf 'HTTP/1.1 101 \\r\\nConnection: upgrade\\r\\nUpgrade: echo\\r\\n\\r\\n'; head -n 1"`)
	c.start("echo", "busybox nc -ll -p 3001 -e sh echo", "")
	upgraded := port
	upgraded.Headers = nil
	must(t, json.Unmarshal([]byte(c.ok("port.expose", inS+`"port": 3001`)), &upgraded))
	m.eventually("an upgraded connection to echo", func() bool {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, upgraded.URL, nil)
		request.Header = http.Header{"Connection": {"upgrade"}, "Upgrade": {"echo"}, "Sandcastle-Port-Key": {upgraded.Headers["Sandcastle-Port-Key"]}}
		response, err := client.Do(request)
		must(t, err)
		defer response.Body.Close()
		if conn, ok := response.Body.(io.Writer); ok {
			fmt.Fprintln(conn, "back")
		}
		said, _ := io.ReadAll(io.LimitReader(response.Body, 5))
		return string(said) == "back\n"
	})

	laptop := newSerialWorld(t).withRemote(m.url)
	contains(t, laptop.sandcastle("sandbox", "port", "--sandbox", "remote", "s", "3000").done().stdout, port.URL, key)
	c.ok("session.destroy", `"sandboxId": "s"`)
	equal(t, "the ports that are left", m.sh(fmt.Sprintf("ss -Hltnp | grep -c 'pid=%d,'", m.cmd.Process.Pid)), "1")
}

func TestAnAbandonedSessionIsCollected(t *testing.T) {
	m, c := newSession(t)
	c.ok("fs.write", inS+`"path": "work", "content": "kept"`)
	c.ok("session.create", `"sandboxId": "attached", "lifetimeSeconds": 1`)
	leaver := m.connect()
	leaver.ok("session.create", `"sandboxId": "left", "lifetimeSeconds": 1`)
	must(t, leaver.conn.CloseNow())
	m.eventually("the session that was left to go", func() bool { return !strings.Contains(c.ok("session.list", ""), "left") })
	contains(t, c.ok("session.list", ""), `"sandboxId":"attached"`)
	equal(t, "the sandboxes", len(m.sandboxes()), 2)

	c.start("r", "echo ready; sleep 600", "")
	c.await("output", "r")
	m.signal(syscall.SIGKILL).wait()
	m.eventually("the dead server's commands to end", func() bool { return len(m.processes()) == 0 })
	c = m.serve(nil).connect()
	m.eventually("the dead server's session to go", func() bool { return !strings.Contains(c.ok("session.list", ""), `"sandboxId":"attached"`) })
	equal(t, "the sandboxes", len(m.sandboxes()), 1)
	c.ok("session.attach", `"sandboxId": "s"`)
	equal(t, "the work", c.ok("fs.read", inS+`"path": "work"`), `{"content":"kept"}`)

	m.signal(syscall.SIGTERM)
	_, _, err := c.conn.Read(t.Context())
	contains(t, fmt.Sprint(err), "the server is stopping")
	m.wait().done()
}

func TestAStoppingServerWaitsForTheBridgesRuns(t *testing.T) {
	t.Parallel()
	m := newBigMachine(t).serve(nil, "--drain-timeout", "1h")
	c := m.connect()
	c.ok("session.create", `"sandboxId": "s"`)
	c.start("r", "cat > work", `, "stdin": true`)
	m.signal(syscall.SIGTERM)
	m.eventually("the server to drain", func() bool {
		return c.call("session.create", `"lifetimeSeconds": -1`).Error.Code == "unavailable"
	})
	c.ok("stream.write", `"streamId": "r", "data": "done", "end": true`)
	equal(t, "the run's error", c.await("exit", "r").Error.Message, "")
	equal(t, "the work", c.ok("fs.read", inS+`"path": "work"`), `{"content":"done"}`)
	m.wait().done() // Though the client stays.
}

func TestTheBridgeHasItsLimits(t *testing.T) {
	m, c := newSession(t)
	// These wait for a connection that never comes, and so cost no process.
	c.ok("tunnel.listen", inS+`"port": 4000`)
	for i := range 512 {
		c.send(fmt.Sprintf(`{"method": "tunnel.accept", "params": {%s"port": 4000, "tunnelId": "t%d"}}`, inS, i))
	}
	c.fails("run.start", inS+`"command": "true"`, "limit", "512 runs and tunnels")
	for range 63 {
		c.ok("tunnel.listen", inS+`"port": 0`)
	}
	c.fails("tunnel.listen", inS+`"port": 0`, "limit", "64 of the sandbox's ports")
	c.ok("tunnel.unlisten", inS+`"port": 4000`)
	m.eventually("room for a run", func() bool { return c.call("run.start", inS+`"command": "true"`).Result != nil })

	m.sh(`cd ~/.local/state/sandcastle/bridge/*; for i in $(seq 63); do echo '{"version": 1, "lifetimeSeconds": 9000}' > copy$i.json; done`)
	c.fails("session.create", "", "limit", "64 sessions")
	c.ok("session.destroy", `"sandboxId": "copy1"`)
	c.ok("session.create", "")

	var last *bridgeClient
	for range 255 {
		last = m.connect()
		last.ok("host.status", "")
	}
	refusal := func() string {
		next := m.connect()
		next.send(`{"id": 1, "method": "host.status"}`)
		_, _, err := next.conn.Read(t.Context())
		return fmt.Sprint(err)
	}
	contains(t, refusal(), "limit of 256 bridge connections")
	must(t, last.conn.CloseNow())
	m.eventually("room for a connection", func() bool { return refusal() == "<nil>" })
}
