package bridge

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestAnEncodedEventIsOrdinaryJSON(t *testing.T) {
	for _, data := range []Data{{}, {Bytes: []byte("\xff\x00")}, {Bytes: []byte(payloadStart + `QQ=="}}`), Text: true}} {
		sent := Event{Kind: EventOutput, Data: data, Text: payloadStart}
		whole, err := sent.Encode()
		var got Event
		if err != nil || json.Unmarshal(whole, &got) != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("%+v became %s: %v", sent, whole, err)
		}
		if _, detached := inEvent.detach(whole); (detached != nil) != (data.Bytes != nil && !data.Text) {
			t.Errorf("%q was taken from %s", detached, whole)
		}
	}
}

func TestOnlyAWritesOwnDataIsSplitFromIt(t *testing.T) {
	const write, field = `{"method":"stream.write","params":{"streamId":"s"`, `,"data":{"base64":"QQ=="}`
	if message, data := SplitWrite([]byte(write + field + "}}")); string(message) != write+"}}" || string(data) != "A" {
		t.Errorf("the message is %s, and the data %q", message, data)
	}
	for _, whole := range []string{
		write + field + `,"end":true}}`,
		write + `,"data":{"base64":"QQ"}}}`,
		write + `,"data":{"base64":"Q\u0051=="}}}`,
		write + "}" + field + "}",
		write + `},"id":{"a":1` + field + "}}",
		`{"method":"fs.write","params":{"path":"p"` + field + "}}",
		`"}}}`,
	} {
		if message, data := SplitWrite([]byte(whole)); string(message) != whole || data != nil {
			t.Errorf("%s became %s and %q", whole, message, data)
		}
	}
}
