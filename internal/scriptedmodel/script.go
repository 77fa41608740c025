// Package scriptedmodel stands in for a model's API, so that tests can run a real
// agent with no key and no network. It understands nothing: it follows a [Script], which
// suits any agent, or a [Dialogue], whose every reply a test writes.
package scriptedmodel

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// maxRequest is far above a conversation that starts with the largest prompt.
const maxRequest = 128 << 20

// What every reply claims to have cost.
const (
	InputTokens      = 100
	OutputTokens     = 20
	CacheReadTokens  = 40
	CacheWriteTokens = 10
)

// With [Script.Expect], one of these comes before the Words.
const (
	Remembered = "Remembered.\n"
	Forgot     = "Forgot.\n"
)

// Script is what the model does in every conversation.
type Script struct {
	// Key is the one key or token that is accepted. Any is, if it is empty.
	Key string
	// Failures are the HTTP statuses of the first requests that have the right key.
	Failures []int
	// KeepFailing repeats the last of the Failures for ever.
	KeepFailing bool
	// ResetAt, if set, makes a 429 a subscription's usage limit that ends then.
	ResetAt time.Time
	// Commands are asked of the agent's shell tool, one in each reply. They
	// start over at each prompt that follows the Words, as in a resumed session.
	Commands []string
	// Call, if it has a Name, is made before the Commands, over Anthropic's protocol.
	Call Call
	// Delegate, if set, is the prompt of a subagent, which the agent is asked to
	// start and which gets the Commands in its place. Keep it to plain words.
	Delegate string
	// Words are the last reply.
	Words string
	// Expect, if set, is sought in the request for the last reply, which then says
	// [Remembered] or [Forgot] first. Keep it to plain words.
	Expect string
}

// Handler serves the script over Anthropic's Messages, OpenAI's Responses and Chat
// Completions, and Google's Gemini protocols. A conversation's place in the script
// is read from the request, so many may run at once.
func Handler(script Script) http.Handler {
	m := &model{Script: script}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", m.serveAnthropic)
	mux.HandleFunc("POST /v1/responses", m.serveOpenAI)
	mux.HandleFunc("POST /v1/chat/completions", m.serveChat)
	mux.HandleFunc("GET /v1/responses", declineWebSocket)
	mux.HandleFunc("POST /v1beta/models/{call}", m.serveGemini)
	return http.MaxBytesHandler(mux, maxRequest)
}

// model is the part that every wire protocol shares.
type model struct {
	Script
	requests atomic.Int64
}

// admit decodes a request, and returns it with the words that would end its
// conversation. If it is not to be served, admit calls fail and returns nil.
func admit[R any](m *model, w http.ResponseWriter, r *http.Request, fail func(http.ResponseWriter, int, string)) (request *R, words string) {
	request = new(R)
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, request)
	}
	if err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return nil, ""
	}
	switch status := m.status(r); {
	case status != http.StatusOK:
		fail(w, status, fmt.Sprintf("scripted failure %d", status))
		return nil, ""
	case m.Expect == "":
		return request, m.Words
	case bytes.Contains(body, []byte(m.Expect)):
		return request, Remembered + m.Words
	}
	return request, Forgot + m.Words
}

// status decides whether a request is served.
func (m *model) status(r *http.Request) int {
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if m.Key != "" && m.Key != r.Header.Get("X-Api-Key") && m.Key != r.Header.Get("X-Goog-Api-Key") && m.Key != bearer {
		return http.StatusUnauthorized
	}
	switch n := int(m.requests.Add(1)); {
	case n <= len(m.Failures):
		return m.Failures[n-1]
	case m.KeepFailing && len(m.Failures) > 0:
		return m.Failures[len(m.Failures)-1]
	}
	return http.StatusOK
}
