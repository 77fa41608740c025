package model

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	firstPause = 500 * time.Millisecond
	// longestPause is waited out here. A longer one is the caller's to decide on.
	longestPause = time.Minute
)

// Client asks one model. It is safe for concurrent use.
type Client struct {
	config Config
	// attempt returns the usage so far even with an error.
	attempt func(context.Context, Request, Listener) (Reply, error)
}

// New reads the environment through getenv alone, and connects to nothing yet.
func New(config Config, getenv func(string) string, cache bool) (*Client, error) {
	config, err := config.resolve(getenv)
	if err != nil {
		return nil, err
	}
	config.noCache = !cache
	if config.Protocol == Anthropic {
		return &Client{config, newAnthropic(config).attempt}, nil
	}
	return &Client{config, newOpenAI(config).attempt}, nil
}

// Key is the secret that requests carry.
func (c *Client) Key() string { return c.config.APIKey }

// Budget is the most tokens that a request may have.
func (c *Client) Budget() int { return c.config.ContextWindow - c.config.outputRoom() }

// Complete gets one reply, trying again after what may pass. Its error is the context's
// cause or wraps an [sdk.Failure], and may wrap [ErrOverflow] or [ErrStaleThinking] too.
func (c *Client) Complete(ctx context.Context, request Request, on Listener) (Reply, error) {
	var spent Usage
	for retry := 0; ; retry++ {
		reply, err := c.attempt(ctx, request, on)
		spent = spent.Plus(reply.Usage)
		if err == nil {
			reply.PromptTokens = reply.Usage.InputTokens + reply.Usage.CacheReadTokens + reply.Usage.CacheWriteTokens
			reply.Usage = spent
			nameCalls(reply.Parts, request.Messages)
			return reply, nil
		}
		if ctx.Err() != nil {
			return Reply{Usage: spent}, context.Cause(ctx)
		}
		err = c.config.classify(err)
		failure, _ := errors.AsType[*sdk.Failure](err)
		pause := min(firstPause<<min(retry, 8), longestPause/2)
		if !failure.RetryAt.IsZero() {
			pause = max(0, time.Until(failure.RetryAt))
		}
		passing := failure.Class == sdk.FailureTransient || failure.Class == sdk.FailureRateLimit
		if !passing || retry == *c.config.Retries || pause > longestPause {
			return Reply{Usage: spent}, err
		}
		pause += mathrand.N(pause/4 + 1)
		on.Retry(fmt.Sprintf("%v; retry %d of %d in %v", err, retry+1, *c.config.Retries, pause.Round(100*time.Millisecond)))
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return Reply{Usage: spent}, context.Cause(ctx)
		}
	}
}

// nameCalls gives each call a name and an id of its own: some servers send no id,
// or number the calls of each reply from 0.
func nameCalls(parts []Part, earlier []Message) {
	taken := map[string]bool{"": true}
	for _, message := range earlier {
		for _, part := range message.Parts {
			taken[part.ID] = true
		}
	}
	for i := range parts {
		if call := &parts[i]; call.Kind == Call {
			if taken[call.ID] {
				call.ID = "call_" + rand.Text()
			}
			taken[call.ID] = true
			call.Name = cmp.Or(call.Name, "unnamed")
		}
	}
}
