package builtin_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	script "github.com/sandcastle-go/sandcastle/internal/scriptedmodel"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestEachRequestIsReadFromTheCacheAndCounted(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		r.Tools = []tools.Tool{echo}
		wide := script.Reply{Thinking: "Many at once."}
		for range 30 {
			wide = script.Reply{Thinking: wide.Thinking, Calls: together(wide, script.Use("echo", `{"text":"b"}`)).Calls}
		}
		usage := r.says(script.Use("echo", `{"text":"a"}`), wide, script.Say("Done.")).run().Usage

		asked := r.asked()
		equal(t, "the cached part of the second request", asked[1].Cached, asked[0].Tokens)
		equal(t, "the cached part of the third", asked[2].Cached, asked[1].Tokens)
		equal(t, "the thinking that went back", asked[2].Messages[3].Thinking, "Many at once.")
		equal(t, "the tokens from the cache", int(usage.CacheReadTokens), asked[0].Tokens+asked[1].Tokens)
		equal(t, "the other input tokens", int(usage.InputTokens+usage.CacheWriteTokens), asked[2].Tokens)
		equal(t, "the output tokens", usage.OutputTokens, 3*script.OutputTokens)
		equal(t, "the reports of usage", len(r.heard(builtin.KindUsage)), 3)
	})
}

func TestCachingCanBeSwitchedOff(t *testing.T) {
	r := newRig(t, builtin.Anthropic)
	r.Disable = []builtin.Feature{builtin.FeatureCaching}
	r.run()
	lacks(t, string(r.lastRequest().Body), "cache_control")
}

func failing(status int, body string, header ...string) script.Reply {
	reply := script.Reply{Status: status, Body: body, Header: http.Header{}}
	for i := 0; i < len(header); i += 2 {
		reply.Header.Set(header[i], header[i+1])
	}
	return reply
}

func TestWhatMayPassIsTriedAgain(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		r.Tools = []tools.Tool{echo}
		broken := script.Use("echo", `{"text":"a"}`)
		broken.Words, broken.Broken = "Void.", true
		result := r.says(broken, failing(529, "overloaded", "Retry-After", "0"), failing(429, "{}", "Retry-After-Ms", "1"), script.Say("Done.")).run()
		equal(t, "the words", result.Text, "Done.")
		equal(t, "the retries", len(r.heard(builtin.KindRetry)), 3)
		equal(t, "the calls that ran", len(r.heard(builtin.KindToolCall)), 0)
		equal(t, "the last request", string(r.lastRequest().Body), string(r.asked()[0].Body))
	})
}

func TestEachFailureHasItsClass(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		r.Model.Retries = new(1)
		for _, c := range []struct {
			reply    script.Reply
			class    sdk.FailureClass
			says     string
			requests int
		}{
			{failing(401, `{"error":{"message":"bad key `+dummyKey+`"}}`), sdk.FailureLogin, "bad key [redacted]; check LLM_API_KEY", 1},
			{failing(429, `{"error":{"message":"pay","code":"insufficient_quota"}}`), sdk.FailureOther, "wants payment", 1},
			{failing(429, `{"error":"slow down"}`, "Retry-After", "0"), sdk.FailureRateLimit, "slow down", 2},
			{failing(503, "busy\x1b[2J", "Retry-After", "0"), sdk.FailureTransient, "answered 503: busy", 2},
			{failing(404, `{"message":"no such model"}`), sdk.FailureOther, "no such model; check the base URL", 1},
			{failing(200, "<html>", "Content-Type", "text/html"), sdk.FailureOther, "and no reply", 1},
			{failing(200, `{"error":"no such route"}`), sdk.FailureOther, "no such route; check the base URL", 1},
			{failing(307, "", "Location", r.Model.BaseURL+"/elsewhere"), sdk.FailureOther, "answered 307", 1},
		} {
			before := len(r.asked())
			err := r.says(c.reply).failure(c.says)
			equal(t, "the class of "+c.says, failureOf(t, err).Class, c.class)
			equal(t, "the requests for "+c.says, len(r.asked())-before, c.requests)
			lacks(t, err.Error(), dummyKey, "\x1b")
		}
	})
}

func TestRepliesThatAreNoProperStream(t *testing.T) {
	t.Parallel()
	const chatCalls = `"tool_calls":[{"function":{"name":"echo","arguments":"{\"text\":\"a\"}"}},{"index":1,"function":{"name":"echo","arguments":{"text":"b"}}}]`
	for name, c := range map[string]struct {
		protocol builtin.Protocol
		body     string
		tokens   int64
	}{
		"whole":                       {builtin.OpenAI, "\n " + `{"choices":[{"message":{"content":"Hi.",` + chatCalls + `}}],"usage":{"completion_tokens":7}}`, 7},
		"with no reason and no usage": {builtin.OpenAI, `data: {"choices":[{"delta":{"content":"Hi.",` + chatCalls + "}}]}\n\ndata: [DONE]\n", 0},
		"a whole message": {builtin.Anthropic, `{"content":[{"type":"text","text":"Hi."},{"type":"tool_use","name":"echo","input":{"text":"a"}},
			{"type":"tool_use","name":"echo","input":{"text":"b"}}],"usage":{"output_tokens":7}}`, 7},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.protocol)
			r.Tools = []tools.Tool{echo}
			r.says(failing(200, c.body, "Content-Type", "application/json"), script.Say("Done.")).run()
			first, results := r.heard(builtin.KindReply)[0].Reply, r.results()
			equal(t, "the words", first.Text(), "Hi.")
			equal(t, "the tokens", first.Usage.OutputTokens, c.tokens)
			equal(t, "the results", len(results), 2)
			equal(t, "what they say", results[0].Text+results[1].Text, "ab")
		})
	}
}

func TestALongWaitIsTheCallersToDecideOn(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		at := time.Now().Add(time.Hour).Truncate(time.Second)
		for _, header := range [][]string{
			{"Retry-After", at.UTC().Format(http.TimeFormat)},
			{"Anthropic-Ratelimit-Tokens-Remaining", "0", "Anthropic-Ratelimit-Tokens-Reset", at.Format(time.RFC3339)},
		} {
			failure := failureOf(t, r.says(failing(429, "{}", header...)).failure("limit"))
			equal(t, "the class", failure.Class, sdk.FailureRateLimit)
			equal(t, "the time to try again", failure.RetryAt.Unix(), at.Unix())
		}
		equal(t, "the requests", len(r.asked()), 2)
	})
}

func TestASilentEndpointIsGivenUp(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, r *rig) {
		silent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			_, _ = io.Copy(io.Discard, request.Body)
			w.Header().Set("Content-Type", "text/event-stream")
			w.(http.Flusher).Flush()
			<-request.Context().Done()
		}))
		defer silent.Close()
		r.Model.BaseURL, r.Model.Timeout, r.Model.Retries = silent.URL, 100*time.Millisecond, new(0)
		equal(t, "the class", failureOf(t, r.failure("sent nothing for 100ms")).Class, sdk.FailureTransient)
	})
}

// intercept keeps a request from leaving the process.
type intercept func(*http.Request)

func (see intercept) RoundTrip(request *http.Request) (*http.Response, error) {
	see(request)
	return nil, errors.New("intercepted")
}

func environment(entries string) func(string) string {
	return func(name string) string {
		for entry := range strings.FieldsSeq(entries) {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

func TestTheEnvironmentChoosesTheEndpointAndItsKey(t *testing.T) {
	t.Parallel()
	const vendors = " ANTHROPIC_API_KEY=a OPENAI_API_KEY=o"
	for env, want := range map[string]string{
		"":                                 "https://api.anthropic.com/v1/messages a",
		"LLM_MODEL=gpt-5":                  "https://api.openai.com/v1/chat/completions Bearer o",
		"LLM_MODEL=claude-x LLM_API_KEY=l": "https://api.anthropic.com/v1/messages l",
		"LLM_MODEL=m LLM_BASE_URL=http://model.test:11434":                                 "http://model.test:11434/v1/chat/completions ",
		"LLM_MODEL=m LLM_BASE_URL=http://api.openai.com/v1/":                               "http://api.openai.com/v1/chat/completions ",
		"LLM_MODEL=claude-x LLM_BASE_URL=https://model.test":                               "https://model.test/v1/messages ",
		"LLM_MODEL=m LLM_BASE_URL=https://model.test/anthropic/v1 LLM_API_KEY=l":           "https://model.test/anthropic/v1/messages l",
		"LLM_MODEL=m LLM_BASE_URL=https://model.test/x/chat/completions?v=1 LLM_API_KEY=l": "https://model.test/x/chat/completions?v=1 Bearer l",
	} {
		var got string
		options := builtin.Options{Getenv: environment(env + vendors), Model: builtin.Model{Retries: new(0), Transport: intercept(func(r *http.Request) {
			got = fmt.Sprint(r.URL, " ", r.Header.Get("X-Api-Key"), r.Header.Get("Authorization"))
		})}}
		refused(t, drain(t.Context(), options), "intercepted")
		equal(t, "the request with "+env, got, want)
	}
}

func drain(ctx context.Context, options builtin.Options) (err error) {
	for _, err = range builtin.Query(ctx, options, "Do the task.") { //nolint:revive // Only the end matters.
	}
	return err
}

func TestBadOptionsAreRefusedBeforeAnyRequest(t *testing.T) {
	r := newRig(t, builtin.OpenAI)
	for says, spoil := range map[string]func(*builtin.Options){
		"give anthropic or openai":   func(o *builtin.Options) { o.Model.Protocol = "gemini" },
		"must start with http":       func(o *builtin.Options) { o.Model.BaseURL = "localhost:11434" },
		"set LLM_MODEL":              func(o *builtin.Options) { o.Model.Name = "" },
		"too small":                  func(o *builtin.Options) { o.Model.ContextWindow = 128 },
		"give one of":                func(o *builtin.Options) { o.Model.Effort = "huge" },
		"compaction":                 func(o *builtin.Options) { o.Disable = []builtin.Feature{"compacton"} },
		`there is no tool "ecko"`:    func(o *builtin.Options) { o.Tools, o.OnlyTools = []tools.Tool{echo}, []string{"ecko"} },
		"two tools are named echo":   func(o *builtin.Options) { o.Tools = []tools.Tool{echo, echo} },
		"needs a Call":               func(o *builtin.Options) { o.Tools = []tools.Tool{{Name: "bare"}} },
		"not a valid JSON Schema":    func(o *builtin.Options) { o.AnswerSchema = []byte("{") },
		"a permission rule is empty": func(o *builtin.Options) { o.Permissions.Deny = []builtin.Rule{{}} },
		"offer fewer tools":          func(o *builtin.Options) { o.Instructions = strings.Repeat("x", 1<<20) },
	} {
		options := r.Options
		spoil(&options)
		err := drain(t.Context(), options)
		refused(t, err, says)
		equal(t, "the class of "+says, failureOf(t, err).Class, sdk.FailureInvalid)
	}
	equal(t, "the requests", len(r.asked()), 0)

	_, err := builtin.New(builtin.Options{Getenv: environment("")})
	refused(t, err, "set LLM_API_KEY or ANTHROPIC_API_KEY")
	equal(t, "the class with no key", failureOf(t, err).Class, sdk.FailureLogin)
}
