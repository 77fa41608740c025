package bridge

import (
	"bytes"
	"encoding/json"
	"io"
	"reflect"
	"testing"
)

// oneMessage is a server that says one thing, and hangs up.
type oneMessage struct {
	message []byte
	said    bool
}

func (*oneMessage) Send([]byte) error { return nil }
func (*oneMessage) Close(string)      {}

func (o *oneMessage) Receive() ([]byte, error) {
	if o.said {
		return nil, io.EOF
	}
	o.said = true
	return o.message, nil
}

// eventsIn is what a client makes of a message.
func eventsIn(message []byte) (events []Event) {
	c := NewClient(&oneMessage{message: message}, func(e Event) { events = append(events, e) })
	<-c.alive.Done()
	return events
}

func FuzzBridgeEvents(f *testing.F) {
	for _, seed := range []string{
		`{"event":"output","runId":"r","stream":"stdout","credit":256,"data":{"base64":"QUJD"}}`,
		`{"event":"output","data":"text","text":",\"data\":{\"base64\":\"QQ==\"}}"}`,
		`{"event":"exit","timestamp":"2030-01-31T07:00:00Z","exitCode":0,"error":{"code":"gone","message":"m"}}`,
		`{"id":1,"result":{"data":{"base64":"QQ=="}}}`,
		`{"event":"output","data":"text","data":{"base64":"QQ=="}}`,
		`{"event":"output","data":{"base64":"QU` + "\n" + `JD"}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		// A space at the end keeps a message from the short cut for its data.
		got, want := eventsIn(message), eventsIn(append(bytes.Clone(message), ' '))
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, and as plain JSON %+v", got, want)
		}
		for _, event := range got {
			encoded, err := event.Encode()
			if err != nil {
				continue // Not every time that can be read can be written.
			}
			again := eventsIn(encoded)
			if !json.Valid(encoded) || len(again) != 1 || again[0].Kind != event.Kind || !bytes.Equal(again[0].Data.Bytes, event.Data.Bytes) {
				t.Errorf("%+v was written as %s, and read as %+v", event, encoded, again)
			}
		}
	})
}
