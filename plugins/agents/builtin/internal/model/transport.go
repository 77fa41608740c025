package model

import (
	"cmp"
	"context"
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
)

var (
	errCut    = errors.New("its reply broke off")
	errTooBig = fmt.Errorf("its reply is larger than the limit of %d MiB", maxStream>>20)
)

// transport is the HTTP client of both SDKs. It follows no redirect, which would take
// the key along, and keeps the error bodies that the SDKs drop for their shape.
type transport struct{ config Config }

func (t transport) Do(request *http.Request) (*http.Response, error) {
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
	body.ReadCloser, response.Body = response.Body, body
	kind := response.Header.Get("Content-Type")
	if response.StatusCode == http.StatusOK && !strings.HasPrefix(kind, "application/json") && !strings.HasPrefix(kind, "text/html") {
		return response, nil
	}
	defer body.Close()
	said, _ := io.ReadAll(io.LimitReader(body, maxErrorBody)) // The status tells enough without it.
	return nil, &refusal{status: response.StatusCode, header: response.Header, body: string(said)}
}

// watchedBody ends a stream that stalls or never stops.
type watchedBody struct {
	io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	timeout time.Duration
	read    int
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.timeout)
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop() // A slow listener is not the endpoint's silence.
	if b.read += n; b.read > maxStream {
		return n, errTooBig
	}
	if err != nil {
		err = cmp.Or(context.Cause(b.ctx), err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	b.timer.Stop()
	return b.ReadCloser.Close()
}
