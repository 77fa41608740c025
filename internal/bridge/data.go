package bridge

import (
	"encoding/json"
	"errors"
)

// Data is bytes, which in JSON are a string or {"base64": "…"}.
type Data struct {
	Bytes []byte
	// Text chooses the string, in which what is not UTF-8 becomes U+FFFD.
	Text bool
}

type encodedData struct {
	Base64 *[]byte `json:"base64"`
}

// MarshalJSON implements [json.Marshaler].
func (d Data) MarshalJSON() ([]byte, error) {
	if d.Text {
		return json.Marshal(string(d.Bytes))
	}
	if d.Bytes == nil {
		d.Bytes = []byte{}
	}
	return json.Marshal(encodedData{&d.Bytes})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (d *Data) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		var text string
		err := json.Unmarshal(raw, &text)
		*d = Data{Bytes: []byte(text), Text: true}
		return err
	}
	var encoded encodedData
	if json.Unmarshal(raw, &encoded) != nil || encoded.Base64 == nil {
		return errors.New(`bytes must be a string, or {"base64": "…"} with padding`)
	}
	*d = Data{Bytes: *encoded.Base64}
	return nil
}
