package opencode

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// maxWait is the longest that the CLI is left to retry. Its retries keep the
// conversation, which the host's do not, but it obeys a Retry-After of any length.
const maxWait = 2 * time.Minute

var logField = regexp.MustCompile(`([\w.]+)=("(?:[^"\\]|\\.)*"|\S*)`)

// errorLog reads the CLI's log, which arrives as the notices of its standard error.
type errorLog struct {
	emit   func(sdk.Event)
	giveUp func(error)

	mu sync.Mutex
	// waiting runs from a failed request until the main agent's next output.
	waiting *time.Timer
	latest  string
}

// filter passes an event on, with each entry of the log cut down to its message.
func (l *errorLog) filter(event sdk.Event) {
	notice, ok := event.(sdk.Notice)
	if !ok {
		l.emit(event)
		return
	}
	lines := strings.Split(notice.Text, "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "timestamp=") {
			lines[i] = l.entry(line)
		}
	}
	l.emit(sdk.Notice{Text: strings.Join(lines, "\n")})
}

func (l *errorLog) entry(line string) string {
	fields := map[string]string{}
	for _, field := range logField.FindAllStringSubmatch(line, -1) {
		value, err := strconv.Unquote(field[2])
		if err != nil {
			value = field[2]
		}
		fields[field[1]] = value
	}
	// A stack trace follows the first line.
	cause, _, _ := strings.Cut(cmp.Or(fields["error.error"], fields["error"], fields["cause"]), "\n")
	if cause == "" {
		return line
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest = cause
	// A subagent's answer would not be seen, so its failure starts no wait.
	if fields["message"] == "stream error" && fields["mode"] == "primary" && fields["small"] != "true" && l.waiting == nil {
		l.waiting = time.AfterFunc(maxWait, func() {
			// The CLI retries only what is worth retrying.
			class := sdk.FailureTransient
			if cliagent.Class(0, cause) == sdk.FailureRateLimit {
				class = sdk.FailureRateLimit
			}
			l.giveUp(cliagent.Failure(title, class, cause, ""))
		})
	}
	return fields["message"] + ": " + cause
}

func (l *errorLog) answered() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting != nil {
		l.waiting.Stop()
		l.waiting = nil
	}
}

func (l *errorLog) latestCause() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest
}
