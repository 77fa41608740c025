package bridge

import (
	"encoding/json"
	"testing"
)

func TestEverySpellingOfBytes(t *testing.T) {
	for spelling, want := range map[string]string{
		`"é\n"`: "é\n", `""`: "", `{"base64":""}`: "", `{"base64":"/wA="}`: "\xff\x00", `{ "base64": "/wA=" }`: "\xff\x00", `{"base64":"\/wA="}`: "\xff\x00",
		`{"base64":"/wA"}`: "refused", `{}`: "refused", `[1]`: "refused", `7`: "refused",
	} {
		var data Data
		if json.Unmarshal([]byte(spelling), &data) != nil {
			data.Bytes = []byte("refused")
		}
		if string(data.Bytes) != want {
			t.Errorf("%s is %q, want %q", spelling, data.Bytes, want)
		}
	}
}
