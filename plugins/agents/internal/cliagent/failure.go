// Package cliagent has what the providers of command-line agents share.
package cliagent

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// WhereToSet ends the advice to set a variable.
const WhereToSet = "in your environment or in .sandcastle/.env"

var (
	// A number is a status only at the start or after a word that says so: messages
	// also hold ports, sizes and ids.
	statusInWords = regexp.MustCompile(`(?i)(?:^|\b(?:status(?:[ _]?code)?|code|http|error)\\?"?:? ?)([45]\d\d)\b`)

	loginWords = regexp.MustCompile(`(?i)unauthori[sz]ed|unauthenticated|authentication[ _](error|failed|required)|not logged in|` +
		`(invalid|incorrect|missing|no) (x-)?api[ _-]?key|api[ _-]?key (is )?(not valid|invalid|missing|expired)`)
	limitWords     = regexp.MustCompile(`(?i)rate[ _-]?limit|usage[ _]limit|too many requests|resource_exhausted`)
	transientWords = regexp.MustCompile(`(?i)overloaded|high demand|server[ _]error|service unavailable|timed out|fetch failed|` +
		`connection (error|failed|refused|reset)|unable to connect|stream disconnected|error sending request|` +
		`ECONNRE(FUSED|SET)|ETIMEDOUT|ENOTFOUND|EAI_AGAIN`)
)

// Class classes a failed request by its HTTP status. If that is 0 or says
// little, the CLI's words for the error decide.
func Class(status int, words string) sdk.FailureClass {
	if found := statusInWords.FindStringSubmatch(words); status == 0 && found != nil {
		status, _ = strconv.Atoi(found[1]) // It is three digits.
	}
	switch {
	case status == http.StatusUnauthorized:
		return sdk.FailureLogin
	case status == http.StatusTooManyRequests:
		return sdk.FailureRateLimit
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return sdk.FailureTransient
	case loginWords.MatchString(words):
		return sdk.FailureLogin
	case limitWords.MatchString(words):
		return sdk.FailureRateLimit
	case status == 0 && transientWords.MatchString(words):
		return sdk.FailureTransient
	}
	return sdk.FailureOther
}

// Failure words a failure of the agent, which is named as a person would. The
// cure is a sentence, and is given for a failed login alone.
func Failure(agent string, class sdk.FailureClass, words, loginCure string) *sdk.Failure {
	words = cmp.Or(strings.TrimSpace(words), "it gave no reason")
	switch class {
	case sdk.FailureLogin:
		return sdk.Failf(class, "%s could not log in: %s. %s", agent, strings.TrimSuffix(words, "."), loginCure)
	case sdk.FailureRateLimit:
		return sdk.Failf(class, "%s has reached a rate or usage limit: %s", agent, words)
	case sdk.FailureTransient:
		return sdk.Failf(class, "%s could not get an answer from its model: %s", agent, words)
	}
	return sdk.Failf(class, "%s failed: %s", agent, words)
}

// Unfinished is the failure of a program that exited with 0 before the end of its turn.
func Unfinished(agent, program, said string) *sdk.Failure {
	return sdk.Failf(sdk.FailureOther, "%s exited without a result, so its work may be unfinished. "+
		"Check that `%s` in the sandbox is %[1]s, and up to date. It last said:\n%[3]s", agent, program, cmp.Or(said, "nothing"))
}
