package scriptedmodel

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

const messages = "/v1/messages?beta=true"

func post(model http.Handler, path, key, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	request.Header.Set("X-Api-Key", key)
	response := httptest.NewRecorder()
	model.ServeHTTP(response, request)
	return response
}

func TestStatuses(t *testing.T) {
	for keepFailing, last := range map[bool]int{false: 200, true: 529} {
		model := Handler(Script{Key: "good", Failures: []int{429, 529}, KeepFailing: keepFailing})
		got := []int{post(model, messages, "good", "not JSON").Code}
		for _, key := range []string{"bad", "good", "good", "good"} {
			got = append(got, post(model, messages, key, "{}").Code)
		}
		if want := []int{400, 401, 429, 529, last}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestPlaceInTheScriptComesFromTheRequest(t *testing.T) {
	model := Handler(Script{Commands: []string{"first", "second"}, Words: "done", Expect: "marker"})
	for path, protocol := range map[string]struct{ open, prompt, call, words string }{
		messages: {`{"tools":[{"name":"bash"}],"messages":[`, `{"role":"user","content":"TEXT"}`,
			`{"role":"assistant","content":[{"type":"tool_use"}]}`, `{"role":"assistant","content":"done"}`},
		"/v1/responses": {`{"tools":[{"name":"exec_command"}],"input":[`, `{"role":"user","content":"TEXT"}`,
			`{"type":"function_call"}`, `{"role":"assistant"}`},
		"/v1beta/models/m:generateContent": {`{"tools":[{"functionDeclarations":[{"name":"run_shell_command"}]}],"contents":[`,
			`{"role":"user","parts":[{"text":"TEXT"}]}`, `{"role":"model","parts":[{"functionCall":{}}]}`, `{"role":"model","parts":[{"text":"done"}]}`},
	} {
		spell := strings.NewReplacer("P", protocol.prompt, "M", strings.Replace(protocol.prompt, "TEXT", "marker", 1), "C", protocol.call, "W", protocol.words)
		for conversation, want := range map[string]string{
			"P": "first", "P,C": "second", "P,C,C": `Forgot.\ndone`, "M,C,C,W,P": "first", "M,C,C,W,P,C,C": `Remembered.\ndone`,
		} {
			if got := post(model, path, "", protocol.open+spell.Replace(conversation)+"]}").Body.String(); !strings.Contains(got, want) {
				t.Errorf("%s after %s lacks %s: %s", path, conversation, want, got)
			}
		}
	}
}
