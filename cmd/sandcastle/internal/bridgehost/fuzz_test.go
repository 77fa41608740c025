package bridgehost

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"path/filepath"
	"reflect"
	"sync"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// recorder is a client that keeps what it is sent.
type recorder struct {
	mu       sync.Mutex
	messages []string
}

func (*recorder) Receive() ([]byte, error) { return nil, io.EOF }
func (*recorder) Close(string)             {}

func (r *recorder) Send(message []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.messages = append(r.messages, string(message))
	return nil
}

// emptyHost has no session and makes none. Its state is in the folder that it returns.
func emptyHost(t testing.TB) (*Host, string) {
	dir := t.TempDir()
	t.Setenv("XDG_STATE_HOME", dir)
	config, err := core.LoadConfig(dir)
	if err != nil {
		t.Fatal(err)
	}
	h := New(Options{Dir: dir, Config: config, Warn: func(string) {}})
	t.Cleanup(h.Close)
	h.Drain(0)
	return h, dir
}

// handled is all that came of a message.
type handled struct {
	answers []string
	input   string
	signals int
}

// handle gives a message to a connection that has a run with the id "s".
func handle(t *testing.T, h *Host, message []byte) handled {
	client := &recorder{}
	c := newConnection(h, client, Address{})
	defer c.end(errLeft)
	c.attached["s"] = &attachment{alive: t.Context()}
	s, err := c.openStream("s", "s", 0)
	if err != nil {
		t.Fatal(err)
	}
	defer s.end(context.Canceled)
	clear(c.attached)
	s.signals, s.resizes = make(chan sdk.Signal, 1), make(chan *sdk.TerminalSize, 1)

	c.dispatch(message)
	c.working.Wait()
	s.input.Close()
	var input bytes.Buffer
	s.feed(&input, func() error { return input.WriteByte(4) })
	return handled{client.messages, input.String(), len(s.signals)}
}

func FuzzBridgeRequests(f *testing.F) {
	const fields = `{"sandboxId":"../a"}`
	for name := range methods() {
		f.Add([]byte(`{"id":1,"method":"` + name + `","params":` + fields + `}`))
	}
	for _, seed := range []string{
		`{"id":"a","method":"stream.write","params":{"streamId":"s","end":true,"data":{"base64":"QUJD"}}}`,
		`{"method":"stream.write","params":{"streamId":"s","data":"text"}}`,
		`{"id":[{}],"method":"stream.ack","params":{"streamId":"s","credit":256}}`,
		`{"id":2,"method":"run.start","params":{"argv":["a",{"base64":"QQ=="}],"env":["A=b"],"dir":"d","artifacts":"a/..","terminal":{"rows":1}}}`,
		`{"id":3,"method":"run.signal","params":{"runId":"s","signal":"interrupt"}}`,
		`{"id":4,"method":"run.resize","params":{"runId":"s","columns":80,"rows":24}}`,
		`{"id":5,"method":"session.extend","params":{"sandboxId":"a","lifetimeSeconds":60}}`,
		`{"id":6,"method":"fs.write","params":{"path":"a","content":{"base64":"QQ=="}}}`,
		`{"id":7,"method":"tunnel.dial","params":{"tunnelId":"t","port":80,"window":1}}`,
		`{"id":null,"method":"host.status"}`, `[]`, `{"id":8,"method":"host.status"}}`,
		`{"id":9,"method":"stream.write","params":{"streamId":"s","data":{"base64":"QU` + "\n" + `JD"}}}`,
		`{"id":10,"method":"stream.write","params":{,"data":{"base64":"QUJD"}}}`,
		`{"method":"stream.write","params":{"streamId":"s"},"id":{"streamId":"s","data":{"base64":"QUJD"}}}`,
	} {
		f.Add([]byte(seed))
	}
	h, dir := emptyHost(f)
	f.Fuzz(func(t *testing.T, message []byte) {
		got := handle(t, h, message)
		// A space at the end keeps a write from the short cut for its data.
		if plain := handle(t, h, append(bytes.Clone(message), ' ')); json.Valid(message) && !reflect.DeepEqual(got, plain) {
			t.Fatalf("got %+v, and as plain JSON %+v", got, plain)
		}
		checkAnswers(t, message, got)
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if !entry.IsDir() {
				t.Errorf("%s is left", path)
			}
			return nil
		})
	})
}

func checkAnswers(t *testing.T, message []byte, got handled) {
	var request bridge.Request
	readable := json.Unmarshal(message, &request) == nil
	if len(got.answers) > 1 || len(got.answers) == 0 && (!readable || request.ID != nil) {
		t.Fatalf("the answers are %q", got.answers)
	}
	for _, text := range got.answers {
		var answer bridge.Response
		switch err := json.Unmarshal([]byte(text), &answer); {
		case err != nil || (answer.Error == nil) == (answer.Result == nil):
			t.Errorf("the answer is %s: %v", text, err)
		case answer.Error == nil && !readable:
			t.Errorf("what is no request was answered with %s", text)
		case answer.Error != nil && (answer.Error.Code == bridge.CodeFailed || answer.Error.Message == "" || got.input != "" || got.signals > 0):
			t.Errorf("the refusal has no cause, or had an effect: %+v", got)
		case readable && request.ID != nil && len(request.ID) <= maxIDBytes:
			if id, _ := json.Marshal(request.ID); !bytes.Equal(id, answer.ID) {
				t.Errorf("the request %s was answered with %s", id, text)
			}
		}
	}
}
