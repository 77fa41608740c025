package gate

import (
	"regexp"
	"strings"
)

const value = `("[^"]*"|'[^']*'|[^\s"']+)`

// credentials match the usual ways to write one. The first group stays.
var credentials = []*regexp.Regexp{
	regexp.MustCompile(`(?i)(\b(?:bearer|basic) +)[\w.~+/=-]{8,}`),
	regexp.MustCompile(`(?i)((?:key|token|secret|passw(?:or)?d|credentials?)\w*["']?\s*[=:]\s*)` + value),
	regexp.MustCompile(`(?i)(--[\w-]*(?:key|token|secret|password) +)` + value),
	regexp.MustCompile(`(://[^\s/:@]*:)[^\s/@]+(?P<after>@)`),
	regexp.MustCompile(`()\b(?:sk-|gh[pousr]_|github_pat_|xox[a-z]-|AKIA)[\w-]{12,}`),
}

// inJSON spells a text as a call's arguments have it.
var inJSON = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

// Redact hides the secrets in a text, and whatever is written like one.
func Redact(text string, secrets []string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.NewReplacer(inJSON.Replace(secret), "[redacted]", secret, "[redacted]").Replace(text)
		}
	}
	for _, credential := range credentials {
		text = credential.ReplaceAllString(text, "${1}[redacted]${after}")
	}
	return text
}
