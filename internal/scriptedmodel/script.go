// Package scriptedmodel stands in for a model's API, so that tests can run a real
// agent with no key and no network. It follows a script and understands nothing.
package scriptedmodel

import (
	"fmt"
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
	// Commands are asked of the agent's shell tool, one in each reply.
	Commands []string
	// Delegate, if set, is the prompt of a subagent, which the agent is asked to
	// start and which gets the Commands in its place. Keep it to plain words.
	Delegate string
	// Words are the last reply.
	Words string
}

// Handler serves the script over Anthropic's Messages protocol. A conversation's
// place in the script is read from the request, so many may run at once.
func Handler(script Script) http.Handler {
	m := &model{Script: script}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", m.serveAnthropic)
	return http.MaxBytesHandler(mux, maxRequest)
}

// model is the part that every wire protocol shares.
type model struct {
	Script
	requests, ids atomic.Int64
}

// status decides whether a request is served.
func (m *model) status(r *http.Request) int {
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if m.Key != "" && m.Key != r.Header.Get("X-Api-Key") && m.Key != bearer {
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

func (m *model) newID(prefix string) string {
	return fmt.Sprintf("%s_%06d", prefix, m.ids.Add(1))
}
