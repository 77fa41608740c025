package model

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const fuzzKey = "sk-the-key"

// canned is an endpoint with one answer, which keeps the last request.
type canned struct {
	status int
	body   io.Reader
	asked  []byte
}

func (c *canned) RoundTrip(request *http.Request) (*http.Response, error) {
	var err error
	c.asked, err = io.ReadAll(request.Body)
	return &http.Response{StatusCode: c.status, Header: http.Header{}, Body: io.NopCloser(c.body), Request: request}, err
}

func (c *canned) complete(t *testing.T, protocol Protocol, messages ...Message) (reply Reply, heard string, err error) {
	config := Config{Name: "m", BaseURL: "http://127.0.0.1:1", APIKey: fuzzKey, Protocol: protocol, Retries: new(0), Transport: c}
	client, err := New(config, func(string) string { return "" }, true)
	if err != nil {
		t.Fatal(err)
	}
	reply, err = client.Complete(t.Context(), Request{Messages: messages}, Listener{Text: func(text string) { heard += text }, Thinking: func(string) {}})
	return reply, heard, err
}

func events(lines ...string) (stream string) {
	for _, line := range lines {
		var event struct{ Type string }
		if json.Unmarshal([]byte(line), &event) == nil && event.Type != "" {
			stream += "event: " + event.Type + "\n"
		}
		stream += "data: " + line + "\n\n"
	}
	return stream
}

func FuzzModelReply(f *testing.F) {
	for _, body := range []string{
		events(`{"type":"message_start","message":{"usage":{"input_tokens":1,"cache_read_input_tokens":2}}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"thinking"}}`,
			`{"type":"content_block_delta","index":0,"delta":{"thinking":"hm","signature":"s"}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"h"}}`,
			`{"type":"content_block_delta","index":1,"delta":{"text":"é"}}`,
			`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"a","name":"bash","input":{}}}`,
			`{"type":"content_block_delta","index":2,"delta":{"partial_json":"{\"a\":1}"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"max_tokens"},"usage":{"output_tokens":3}}`, `{"type":"message_stop"}`),
		events(`{"type":"error","error":{"type":"rate_limit_error","message":"` + fuzzKey + `"}}`),
		`{"content":[{"type":"text","text":"hi"},{"type":"tool_use","input":{"a":1}},{"type":"redacted_thinking","data":"d"}],"stop_reason":"refusal"}`,
		events(`{"choices":[{"delta":{"reasoning":"hm","content":"hi"}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"bash","arguments":"{\"a\""},"extra_content":{"b":1}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"b","function":{"name":"grep","arguments":{"a":1}}}]},"finish_reason":"length"}]}`,
			`{"usage":{"prompt_tokens":3,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":1}}}`, `[DONE]`),
		events(`{"choices":[{"delta":{"refusal":"no"}}]}`, `[DONE]`),
		` {"choices":[{"message":{"content":"hi","tool_calls":[{"function":{}},{"function":{}}]}}]}`,
		`{"error":{"message":"prompt is too long","resets_at":1900000000}}`,
	} {
		f.Add(true, uint16(http.StatusOK), body)
		f.Add(false, uint16(http.StatusOK), body)
	}
	f.Add(false, uint16(http.StatusUnauthorized), `{"error":"bad key `+fuzzKey+`"}`)
	f.Fuzz(func(t *testing.T, anthropic bool, status uint16, body string) {
		protocol := map[bool]Protocol{true: Anthropic, false: OpenAI}[anthropic]
		reply, heard, err := (&canned{status: int(status), body: strings.NewReader(body)}).complete(t, protocol)
		again, _, errAgain := (&canned{status: int(status), body: iotest.OneByteReader(strings.NewReader(body))}).complete(t, protocol)
		if (err == nil) != (errAgain == nil) || !reflect.DeepEqual(withoutIDs(reply), withoutIDs(again)) {
			t.Fatalf("whole: %+v, %v\nbyte by byte: %+v, %v", reply, err, again, errAgain)
		}
		if err != nil {
			if !errors.As(err, new(*sdk.Failure)) || strings.Contains(err.Error(), fuzzKey) {
				t.Fatalf("the error has no class, or has the key: %v", err)
			}
			return
		}
		if len(heard) != len(reply.Text()) {
			t.Errorf("%q was heard of the reply %q", heard, reply.Text())
		}
		ids := map[string]bool{"": true}
		for _, part := range reply.Parts {
			if part.Kind == Call && (ids[part.ID] || part.Name == "") {
				t.Errorf("a call has no name, or no id of its own: %+v", reply.Parts)
			}
			ids[part.ID] = true
		}
		next := &canned{status: http.StatusOK, body: strings.NewReader("")}
		if _, _, err := next.complete(t, protocol, Message{FromModel: true, Parts: reply.Parts}); !json.Valid(next.asked) {
			t.Errorf("%+v goes back as %q: %v", reply.Parts, next.asked, err)
		}
	})
}

// withoutIDs drops what may have been made up.
func withoutIDs(reply Reply) Reply {
	parts := reply.Parts
	reply.Parts = nil
	for _, part := range parts {
		part.ID = ""
		reply.Parts = append(reply.Parts, part)
	}
	return reply
}
