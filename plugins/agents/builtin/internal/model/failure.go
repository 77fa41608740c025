package model

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

var (
	// ErrOverflow means that the request is too large for the model.
	ErrOverflow = errors.New("the conversation does not fit the model's context window")
	// ErrStaleThinking means that the endpoint will not take back thinking of earlier
	// replies, which it ties to the model and to all that came before.
	ErrStaleThinking = errors.New("the model's earlier thinking is no longer valid")
)

var (
	overflowWords = regexp.MustCompile(`(?i)(prompt|input) (is )?too long|context[ _](length|window)[ _]exceeded|` +
		`(maximum|max) (context|model|prompt) length|context length is only|greater than the context length|` +
		`exceeds? (the )?(available )?context (size|window|limit|length)|exceed_context_size|input token count.*exceeds`)
	staleWords   = regexp.MustCompile(`(?i)signature.*thinking|thinking.* blocks? .*cannot be modified|reasoning(_content)?\b.*(unsupported|not permitted)`)
	unpaidWords  = regexp.MustCompile(`insufficient_quota|credit balance is too low|billing_error`)
	limitWords   = regexp.MustCompile(`rate_limit|usage_limit`)
	invalidWords = regexp.MustCompile(`invalid_request_error|BadRequestError`)
)

// refusal is an error that the endpoint sent. Its status is 0 if it came in a stream.
type refusal struct {
	status int
	header http.Header
	body   string
}

func (r *refusal) Error() string { return r.body }

// errorBody covers {"error":{"message":…}}, Ollama's {"error":…} and vLLM's {"message":…}.
type errorBody struct {
	Error    json.RawMessage `json:"error"`
	Message  string          `json:"message"`
	ResetsAt int64           `json:"resets_at"`
}

func (r *refusal) read() errorBody {
	var outer, inner errorBody
	// Whatever does not decode is shown as it came.
	if json.Unmarshal([]byte(r.body), &outer) == nil && json.Unmarshal(outer.Error, &inner) != nil {
		_ = json.Unmarshal(outer.Error, &inner.Message)
	}
	inner.Message = cmp.Or(inner.Message, outer.Message, strings.TrimSpace(r.body), http.StatusText(r.status))
	return inner
}

// classify returns an error that wraps an [sdk.Failure].
func (c Config) classify(err error) error {
	fail := func(class sdk.FailureClass, what, said, cure string) *sdk.Failure {
		if c.APIKey != "" {
			said = strings.ReplaceAll(said, c.APIKey, "[redacted]")
		}
		return sdk.Failf(class, "%s %s: %s%s", c.base.Host, what, printable.Line(strings.Join(strings.Fields(said), " "), 1000), cure)
	}
	r, refused := errors.AsType[*refusal](err)
	if !refused {
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, errTooBig) {
			return fail(sdk.FailureOther, "cannot be used", err.Error(), "")
		}
		return fail(sdk.FailureTransient, "gave no answer", err.Error(), "")
	}

	said, answered := r.read().Message, "reported an error"
	if r.status != 0 {
		answered = "answered " + strconv.Itoa(r.status)
	}
	var failure *sdk.Failure
	switch {
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden:
		return fail(sdk.FailureLogin, "refused the key", said, "; check LLM_API_KEY")
	case r.status == http.StatusPaymentRequired, unpaidWords.MatchString(r.body):
		return fail(sdk.FailureOther, "wants payment", said, "")
	case r.status == http.StatusTooManyRequests, limitWords.MatchString(r.body):
		failure = fail(sdk.FailureRateLimit, "is at a rate or usage limit", said, "")
		failure.RetryAt = cmp.Or(r.retryAfter(), r.resetTime())
	case r.status == http.StatusRequestEntityTooLarge, overflowWords.MatchString(r.body):
		return fmt.Errorf("%w: %w", ErrOverflow, fail(sdk.FailureOther, answered, said, ""))
	case r.status == http.StatusBadRequest && staleWords.MatchString(said):
		return fmt.Errorf("%w: %w", ErrStaleThinking, fail(sdk.FailureOther, answered, said, ""))
	case r.status >= http.StatusInternalServerError, r.status == http.StatusRequestTimeout, r.status == http.StatusConflict,
		r.status == 0 && !invalidWords.MatchString(r.body):
		failure = fail(sdk.FailureTransient, answered, said, "")
		failure.RetryAt = r.retryAfter()
	case r.status == http.StatusNotFound, r.status == http.StatusMethodNotAllowed, r.status != 0 && r.status < http.StatusBadRequest:
		return fail(sdk.FailureOther, answered+", and no reply of a model", said, fmt.Sprintf("; check the base URL, the model (%s) and the protocol (%s)", c.Name, c.Protocol))
	default:
		return fail(sdk.FailureOther, answered, said, "")
	}
	return failure
}

func (r *refusal) retryAfter() time.Time {
	after := r.header.Get("Retry-After")
	for _, text := range []string{r.header.Get("Retry-After-Ms") + "ms", after + "s"} {
		if wait, err := time.ParseDuration(text); err == nil {
			return time.Now().Add(wait)
		}
	}
	at, _ := http.ParseTime(after) // Zero if there is none.
	return at
}

// resetTime is when the last of the limits that are used up ends.
func (r *refusal) resetTime() time.Time {
	unified, _ := strconv.ParseInt(r.header.Get("Anthropic-Ratelimit-Unified-Reset"), 10, 64) // 0 if there is none.
	if seconds := cmp.Or(unified, r.read().ResetsAt); seconds > 0 {
		return time.Unix(seconds, 0)
	}
	var last time.Time
	for _, limit := range []string{"requests", "tokens", "input-tokens", "output-tokens"} {
		var at time.Time
		if r.header.Get("Anthropic-Ratelimit-"+limit+"-Remaining") == "0" {
			at, _ = time.Parse(time.RFC3339, r.header.Get("Anthropic-Ratelimit-"+limit+"-Reset")) // Zero if there is none.
		} else if wait, err := time.ParseDuration(r.header.Get("X-Ratelimit-Reset-" + limit)); err == nil && r.header.Get("X-Ratelimit-Remaining-"+limit) == "0" {
			at = time.Now().Add(wait)
		}
		if at.After(last) {
			last = at
		}
	}
	return last
}
