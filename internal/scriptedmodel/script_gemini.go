package scriptedmodel

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

const geminiShell = "run_shell_command"

type geminiPart struct {
	FunctionCall *struct{} `json:"functionCall"`
}

type geminiRequest struct {
	Contents []struct {
		Role  string       `json:"role"`
		Parts []geminiPart `json:"parts"`
	} `json:"contents"`
	Tools []struct {
		Functions []struct {
			Name string `json:"name"`
		} `json:"functionDeclarations"`
	} `json:"tools"`
}

// calls counts the model's calls since it last only spoke.
func (r geminiRequest) calls() int {
	n := 0
	for _, content := range r.Contents {
		switch {
		case slices.ContainsFunc(content.Parts, func(part geminiPart) bool { return part.FunctionCall != nil }):
			n++
		case content.Role == "model":
			n = 0
		}
	}
	return n
}

func (r geminiRequest) offersShell() bool {
	for _, tool := range r.Tools {
		for _, function := range tool.Functions {
			if function.Name == geminiShell {
				return true
			}
		}
	}
	return false
}

func (m *model) serveGemini(w http.ResponseWriter, r *http.Request) {
	request, words := admit[geminiRequest](m, w, r, failGemini)
	if request == nil {
		return
	}
	// The prompt's count takes in the cache's, and there is none for writing to it.
	const prompt = InputTokens + CacheReadTokens
	end := fmt.Sprintf(`,"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":%d,"cachedContentTokenCount":%d,`+
		`"candidatesTokenCount":%d,"totalTokenCount":%d}}`, prompt, CacheReadTokens, OutputTokens, prompt+OutputTokens)
	open := func(part string) string { return `{"candidates":[{"content":{"role":"model","parts":[` + part + `]}` }
	text := func(words string) string { return open(`{"text":` + quote(words) + `}`) }

	var chunks []string
	streaming := strings.HasSuffix(r.PathValue("call"), ":streamGenerateContent")
	switch n := request.calls(); {
	case n < len(m.Commands) && request.offersShell():
		chunks = []string{open(`{"functionCall":{"name":"`+geminiShell+`","args":{"command":`+quote(m.Commands[n])+`}}}`) + end}
	case streaming:
		// Like the real API, it cuts the words anywhere: this is inside the usual signal.
		letters := []rune(words)
		cut := len(letters) * 3 / 4
		chunks = []string{text(string(letters[:cut])) + "}]}", text(string(letters[cut:])) + end}
	default:
		chunks = []string{text(words) + end}
	}
	if !streaming {
		sendJSON(w, http.StatusOK, chunks[0])
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, chunk := range chunks {
		fmt.Fprintf(w, "data: %s\n\n", chunk)
	}
}

func failGemini(w http.ResponseWriter, status int, message string) {
	sendJSON(w, status, fmt.Sprintf(`{"error":{"code":%d,"message":%s}}`, status, quote(message)))
}
