package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// mark begins a line of standard error that is for Sandcastle.
	mark      = "::sandcastle "
	maxReport = 4 << 10
)

// reports stands between the program and its standard error, and takes out the
// lines that have the mark.
type reports struct {
	sdk.Executor
	emit   func(sdk.Event)
	stderr io.Writer

	// line is the current one, for as long as it may be a report.
	line  []byte
	plain bool
	// failure is why the program says that it cannot go on.
	failure *sdk.Failure
}

func (r *reports) Exec(ctx context.Context, command sdk.Command) (sdk.Exit, error) {
	r.stderr, command.Stderr = command.Stderr, r
	exit, err := r.Executor.Exec(ctx, command)
	return exit, cmp.Or(err, r.pass(r.endLine(nil)))
}

func (r *reports) Write(p []byte) (int, error) {
	var others []byte
	for piece := range bytes.Lines(p) {
		if r.plain {
			others = append(others, piece...)
		} else if r.line = append(r.line, piece...); len(bytes.TrimSuffix(r.line, []byte("\n"))) > maxReport || !strings.HasPrefix(mark, string(r.line[:min(len(r.line), len(mark))])) {
			others, r.line, r.plain = append(others, r.line...), r.line[:0], true
		}
		if piece[len(piece)-1] == '\n' {
			others = r.endLine(others)
		}
	}
	return len(p), r.pass(others)
}

func (r *reports) pass(others []byte) (err error) {
	if len(others) > 0 {
		_, err = r.stderr.Write(others)
	}
	return err
}

// endLine takes the line as a report, or adds it to the others.
func (r *reports) endLine(others []byte) []byte {
	line := string(r.line)
	r.line, r.plain = r.line[:0], false
	report, marked := strings.CutPrefix(line, mark)
	if !marked {
		return append(others, line...)
	}
	if err := r.take(strings.Fields(report)); err != nil {
		return fmt.Appendf(others, "%s (not understood: %v)\n", strings.TrimSpace(line), err)
	}
	return others
}

func (r *reports) take(words []string) error {
	switch {
	case len(words) > 1 && words[0] == "usage":
		usage, err := parseUsage(words[1:])
		if err == nil {
			r.emit(usage)
		}
		return err
	case len(words) == 2 && words[0] == "usage-limit":
		reset, err := parseTime(words[1])
		if err == nil {
			r.failure = &sdk.Failure{Class: sdk.FailureRateLimit, Message: "the agent has reached a usage limit", RetryAt: reset}
		}
		return err
	case len(words) == 1 && words[0] == "login-failed":
		r.failure = sdk.Failf(sdk.FailureLogin, "the agent could not log in")
		return nil
	}
	return errors.New("a report is `usage KEY=NUMBER ...`, `usage-limit TIME` or `login-failed`")
}

func parseUsage(pairs []string) (usage sdk.Usage, err error) {
	counts := map[string]*int64{"input": &usage.InputTokens, "output": &usage.OutputTokens, "cache_read": &usage.CacheReadTokens, "cache_write": &usage.CacheWriteTokens}
	for _, pair := range pairs {
		key, text, _ := strings.Cut(pair, "=")
		switch n, err := strconv.ParseFloat(text, 64); {
		case key != "cost" && counts[key] == nil:
			return usage, errors.New("the keys are input, output, cache_read, cache_write and cost")
		case err != nil || math.IsNaN(n) || n < 0 || n > 1e15:
			return usage, fmt.Errorf("%s needs a number from 0 to 1e15", key)
		case key == "cost":
			usage.CostUSD = &n
		default:
			*counts[key] = int64(n)
		}
	}
	return usage, nil
}

func parseTime(text string) (time.Time, error) {
	if seconds, err := strconv.ParseUint(text, 10, 37); err == nil {
		return time.Unix(int64(seconds), 0), nil
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t, nil
	}
	return time.Time{}, errors.New("a time is in seconds since 1970, or like 2030-01-31T07:00:00Z")
}
