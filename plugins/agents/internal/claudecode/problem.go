package claudecode

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// problem is a failure as the CLI describes it. Any part may be missing.
type problem struct {
	kind   string
	status int
	words  string
}

// keys is what the CLI was given to log in with.
type keys struct {
	env   map[string]string
	login bool
}

func (p problem) class() sdk.FailureClass {
	switch p.kind {
	case "authentication_failed":
		return sdk.FailureLogin
	case "rate_limit":
		return sdk.FailureRateLimit
	case "server_error", "overloaded":
		return sdk.FailureTransient
	}
	// Its words for other errors can quote the model's.
	return cliagent.Class(p.status, "")
}

func (p problem) failure(keys keys, retryAt time.Time) *sdk.Failure {
	class, words := p.class(), cmp.Or(p.words, p.kind, "it gave no reason")
	failure := cliagent.Failure(title, class, words, cliagent.RenewLogin(program))
	switch {
	case class == sdk.FailureLogin && !keys.login:
		failure.Message = p.keyAdvice(keys.env, words)
	case class == sdk.FailureRateLimit, class == sdk.FailureTransient:
		failure.RetryAt = retryAt
	}
	return failure
}

func (p problem) keyAdvice(env map[string]string, words string) string {
	const where = cliagent.WhereToSet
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
		advice := fmt.Sprintf("Claude Code has no key. Set %s, or for a subscription %s (from `claude setup-token`), %s; or set the option login", apiKey, oauthToken, where)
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
