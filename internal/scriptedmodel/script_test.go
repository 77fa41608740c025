package scriptedmodel

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func post(model http.Handler, key, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, "/v1/messages?beta=true", strings.NewReader(body))
	request.Header.Set("X-Api-Key", key)
	response := httptest.NewRecorder()
	model.ServeHTTP(response, request)
	return response
}

func TestStatuses(t *testing.T) {
	for keepFailing, last := range map[bool]int{false: 200, true: 529} {
		model := Handler(Script{Key: "good", Failures: []int{429, 529}, KeepFailing: keepFailing})
		got := []int{post(model, "good", "not JSON").Code}
		for _, key := range []string{"bad", "good", "good", "good"} {
			got = append(got, post(model, key, "{}").Code)
		}
		if want := []int{400, 401, 429, 529, last}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestPlaceInTheScriptComesFromTheRequest(t *testing.T) {
	model := Handler(Script{Commands: []string{`echo "one"`, "two"}, Words: "done"})
	for messages, want := range map[string]string{
		`{"role":"user"}`: `echo "one"`,
		`{"role":"assistant"},{"role":"user"},{"role":"user"}`: "two",
		`{"role":"assistant"},{"role":"assistant"}`:            "done",
	} {
		var reply struct {
			Content [1]struct {
				Text  string
				Input struct{ Command string }
			}
		}
		body := post(model, "", `{"tools":[{"name":"Bash"}],"messages":[`+messages+`]}`).Body.Bytes()
		if err := json.Unmarshal(body, &reply); err != nil || reply.Content[0].Text+reply.Content[0].Input.Command != want {
			t.Errorf("after %s: %s (%v)", messages, body, err)
		}
	}
}
