package bridge

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
)

// Nearly all that crosses the bridge is the data of runs and tunnels, and encoding/json reads
// a message several times over, at a tenth of base64's speed. So that one field is put into a
// message after encoding, and taken out before decoding. What is on the wire is the same.

const payloadStart = `,"data":{"base64":"`

// depth is the number of objects that are around the field.
type depth int

const (
	inEvent  depth = 1
	inParams depth = 2
)

func (d depth) payloadEnd() string { return `"}` + strings.Repeat("}", int(d)) }

// attach makes data the last field of the object that the message ends with.
func (d depth) attach(message, data []byte) []byte {
	if len(data) == 0 {
		return message
	}
	end := d.payloadEnd()
	whole := make([]byte, 0, len(message)+len(payloadStart)+base64.StdEncoding.EncodedLen(len(data))+len(end))
	whole = append(append(whole, message[:len(message)-int(d)]...), payloadStart...)
	return append(base64.StdEncoding.AppendEncode(whole, data), end...)
}

// detach undoes attach. Any other spelling it leaves in the message, and returns no data.
func (d depth) detach(whole []byte) (message, data []byte) {
	rest, ends := bytes.CutSuffix(whole, []byte(d.payloadEnd()))
	if !ends {
		return whole, nil
	}
	// No string has a bare quote, so this is not inside one.
	before, encoded, found := bytes.Cut(rest, []byte(payloadStart))
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	// The decoder skips line breaks, which no string has, and a comma needs a field before it.
	if !found || err != nil || len(data) == 0 || len(encoded) != base64.StdEncoding.EncodedLen(len(data)) || bytes.HasSuffix(bytes.TrimSpace(before), []byte("{")) {
		return whole, nil
	}
	return append(bytes.Clone(before), whole[len(whole)-int(d):]...), data
}

// Encode returns the event as a message.
func (e Event) Encode() ([]byte, error) {
	var data []byte
	if !e.Data.Text {
		data, e.Data = e.Data.Bytes, Data{}
	}
	message, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	return inEvent.attach(message, data), nil
}

// SplitWrite takes the data out of a stream.write that is spelled as a [Stream] does it.
// For any other message it returns that, and no data.
func SplitWrite(whole []byte) (message, data []byte) {
	message, data = inParams.detach(whole)
	var request Request
	if data == nil || json.Unmarshal(message, &request) != nil || request.Method != string(StreamWrite) ||
		!bytes.HasSuffix(message, slices.Concat([]byte(`"params":`), request.Params, []byte("}"))) {
		return whole, nil
	}
	return message, data
}
