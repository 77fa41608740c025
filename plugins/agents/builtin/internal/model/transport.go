package model

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	maxStream    = 256 << 20
	maxErrorBody = 64 << 10
	endBytes     = 32
)

var (
	errCut    = errors.New("its reply broke off")
	errTooBig = fmt.Errorf("its reply is larger than the limit of %d MiB: check that the base URL is a model's", maxStream>>20)
)

// transport is the HTTP client of both SDKs, for one request. It follows no redirect, which
// would take the key along, and keeps the bodies that the SDKs drop for their shape.
type transport struct {
	config Config
	body   *watchedBody
}

func (t *transport) Do(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &watchedBody{ctx: ctx, cancel: cancel, timeout: t.config.Timeout}
	body.timer = time.AfterFunc(body.timeout, func() { cancel(fmt.Errorf("it sent nothing for %v", body.timeout)) })
	request = request.Clone(ctx)
	// Some gateways want a version in the query, which the SDKs drop from a base URL.
	request.URL.RawQuery = t.config.base.RawQuery
	response, err := cmp.Or(t.config.Transport, http.DefaultTransport).RoundTrip(request)
	if err != nil {
		defer cancel(nil)
		body.timer.Stop()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	body.source, body.buffered = response.Body, bufio.NewReader(response.Body)
	t.body, response.Body = body, body
	limit := int64(maxErrorBody)
	if response.StatusCode == http.StatusOK && !strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		if !body.isJSON() {
			return response, nil
		}
		limit = maxStream + 1
	}
	defer body.Close()
	said, err := io.ReadAll(io.LimitReader(body, limit))
	if err != nil && response.StatusCode == http.StatusOK { // Any other status tells enough.
		return nil, err
	}
	return nil, &refusal{status: response.StatusCode, header: response.Header, body: string(said)}
}

// saidDone reports whether the stream has ended with Chat Completions' mark, which the SDK hides.
func (t *transport) saidDone() bool {
	return t.body != nil && bytes.HasSuffix(bytes.TrimSpace(t.body.end), []byte("[DONE]"))
}

// unstreamed decodes the answer of a server that sends its reply whole, though asked for a stream.
func unstreamed[T any](err error) (whole T, ok bool) {
	r, refused := errors.AsType[*refusal](err)
	ok = refused && r.status == http.StatusOK && json.Unmarshal([]byte(r.body), &whole) == nil
	return whole, ok
}

// watchedBody ends a stream that stalls or never stops.
type watchedBody struct {
	source   io.Closer
	buffered *bufio.Reader
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	timeout  time.Duration
	read     int
	// end has the last bytes.
	end []byte
}

// isJSON goes by the start, since servers label streams and whole replies as either.
func (b *watchedBody) isJSON() bool {
	for n := 1; ; n++ {
		start, err := b.buffered.Peek(n) // Reading meets any error again.
		if start = bytes.TrimSpace(start); err != nil || len(start) > 0 {
			return string(start) == "{"
		}
		b.timer.Reset(b.timeout)
	}
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.timeout)
	n, err := b.buffered.Read(p)
	b.timer.Stop() // A slow listener is not the endpoint's silence.
	b.end = append(b.end[max(0, len(b.end)-endBytes):], p[max(0, n-endBytes):n]...)
	if b.read += n; b.read > maxStream {
		return max(0, n-(b.read-maxStream)), errTooBig
	}
	if err != nil {
		err = cmp.Or(context.Cause(b.ctx), err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	b.timer.Stop()
	return b.source.Close()
}
