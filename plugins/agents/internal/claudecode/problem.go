package claudecode

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// problem is a failure as the CLI describes it. Any part may be missing.
type problem struct {
	kind   string
	status int
	words  string
}

func (p problem) class() sdk.FailureClass {
	switch {
	case p.status == http.StatusUnauthorized, p.kind == "authentication_failed":
		return sdk.FailureLogin
	case p.status == http.StatusTooManyRequests, p.kind == "rate_limit":
		return sdk.FailureRateLimit
	case p.status >= http.StatusInternalServerError, p.status == http.StatusRequestTimeout,
		p.kind == "server_error", p.kind == "overloaded":
		return sdk.FailureTransient
	}
	return sdk.FailureOther
}

func (p problem) failure(env map[string]string, retryAt time.Time) *sdk.Failure {
	failure := &sdk.Failure{Class: p.class()}
	words := cmp.Or(p.words, p.kind, "it gave no reason")
	switch failure.Class {
	case sdk.FailureLogin:
		failure.Message = p.loginAdvice(env, words)
	case sdk.FailureRateLimit:
		failure.Message, failure.RetryAt = "Claude Code has reached a rate or usage limit: "+words, retryAt
	case sdk.FailureTransient:
		failure.Message, failure.RetryAt = "Claude Code could not get an answer from its model: "+words, retryAt
	default:
		failure.Message = "Claude Code failed: " + words
	}
	return failure
}

func (p problem) loginAdvice(env map[string]string, words string) string {
	const where = "in your environment or in .sandcastle/.env"
	// The CLI sends the first two side by side, and the third only if it has neither.
	var sent string
	switch {
	case env[apiKey] != "" && env[authToken] != "":
		return fmt.Sprintf("%s and %s were rejected: %s. Set a valid one %s", apiKey, authToken, words, where)
	case env[apiKey] != "":
		sent = apiKey
	case env[authToken] != "":
		sent = authToken
	case env[oauthToken] != "":
		sent = oauthToken
	default:
		advice := fmt.Sprintf("Claude Code has no key. Set %s, or for a subscription %s (from `claude setup-token`), %s", apiKey, oauthToken, where)
		// Unless a request was made, its own words only advise /login, which cannot be typed here.
		if p.status != 0 {
			advice += ". It said: " + words
		}
		return advice
	}
	advice := fmt.Sprintf("%s was rejected: %s. Set a valid one %s", sent, words, where)
	if sent != oauthToken && env[oauthToken] != "" {
		advice += ", or unset it so that " + oauthToken + " is used"
	}
	return advice
}
