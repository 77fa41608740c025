package scriptedmodel

import (
	"encoding/json"
	"net/http"
	"slices"
)

// serveChat follows a [Script].
func (m *model) serveChat(w http.ResponseWriter, r *http.Request) {
	body, words := admit[json.RawMessage](m, w, r, m.failOpenAI)
	if body == nil {
		return
	}
	request := Request{Body: *body, Tokens: InputTokens + CacheReadTokens, Cached: CacheReadTokens}
	if err := (chatWire{}).read(&request, &prefix{}); err != nil {
		m.failOpenAI(w, http.StatusBadRequest, err.Error())
		return
	}
	calls := 0
	for _, message := range request.Messages {
		if calls += len(message.Calls); message.FromModel && message.Calls == nil {
			calls = 0
		}
	}
	reply := Say(words)
	if calls < len(m.Commands) && slices.Contains(request.Tools, "bash") {
		reply = Run(m.Commands[calls])
	}
	chatWire{}.write(w, request, reply, nil)
}
