package cloud

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/version"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// maxAnswer is far above a page of any list.
	maxAnswer = 16 << 20
	// requestLimit bounds one attempt, or for a stream the wait for its headers.
	requestLimit = 3 * time.Minute
)

// HTTP is the one client, for protocols that an [API] does not speak. It follows
// no redirect, which would take a key elsewhere.
var HTTP = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: func() *http.Transport {
		t := http.DefaultTransport.(*http.Transport).Clone()
		t.ResponseHeaderTimeout, t.MaxIdleConnsPerHost = requestLimit, 32
		t.HTTP2 = &http.HTTP2Config{SendPingTimeout: 15 * time.Second}
		return t
	}(),
}

// API is one host of a service. Its failures are [*Error], or the context's cause.
type API struct {
	// Title is the service's name in errors.
	Title string
	Base  string
	// Header and Query are part of every request.
	Header http.Header
	Query  url.Values
	// Secrets are struck from whatever the service says.
	Secrets []string
	// LoginCure says what to do about a rejected key.
	LoginCure string

	skew atomic.Int64
}

// Request is one call. Its content type is JSON unless Header has another.
type Request struct {
	Method, Path string
	Query        url.Values
	Header       http.Header
	Body         []byte
	// Repeatable says that doing it twice does no harm, as for any GET. Other requests
	// are sent again only if the service cannot have acted on them.
	Repeatable bool
}

// JSON encodes a body.
func JSON[T any](body T) []byte {
	data, err := json.Marshal(body)
	if err != nil {
		panic(err) // Only a type can be at fault.
	}
	return data
}

// Decode reads an answer that is JSON.
func Decode[T any](body io.Reader, answer *T) error {
	return json.NewDecoder(io.LimitReader(body, maxAnswer)).Decode(answer)
}

// Call makes a request whose answer is JSON.
func Call[T any](ctx context.Context, a *API, r Request) (answer T, err error) {
	err = a.Fetch(ctx, r, func(_ http.Header, body io.Reader) error { return Decode(body, &answer) })
	return answer, err
}

// Do makes a request whose answer does not matter.
func (a *API) Do(ctx context.Context, r Request) error {
	return a.Fetch(ctx, r, func(_ http.Header, body io.Reader) error {
		_, _ = io.CopyN(io.Discard, body, maxAnswer) // So the connection is used again.
		return nil
	})
}

// Fill makes a request whose answer starts with so many bytes as data has.
func (a *API) Fill(ctx context.Context, r Request, data []byte) error {
	return a.Fetch(ctx, r, func(_ http.Header, body io.Reader) error {
		_, err := io.ReadFull(body, data)
		return err
	})
}

// Fetch makes a request and reads its answer. If read fails, the answer counts as lost.
func (a *API) Fetch(ctx context.Context, r Request, read func(http.Header, io.Reader) error) error {
	return retry(ctx, r.mayRepeat, func() error {
		ctx, cancel := context.WithTimeout(ctx, requestLimit)
		defer cancel()
		response, err := a.attempt(ctx, r)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if err := read(response.Header, response.Body); err != nil {
			return a.Broken(fmt.Errorf("its answer could not be read: %w", err))
		}
		return nil
	})
}

// Stream makes a request whose answer lasts as long as ctx.
func (a *API) Stream(ctx context.Context, r Request) (io.ReadCloser, error) {
	response, err := a.Open(ctx, r)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Open is Stream with the whole answer, which may switch protocols.
func (a *API) Open(ctx context.Context, r Request) (response *http.Response, err error) {
	err = retry(ctx, r.mayRepeat, func() (err error) {
		response, err = a.attempt(ctx, r) //nolint:bodyclose // The caller does.
		return err
	})
	return response, err
}

func (r Request) mayRepeat(e *Error) bool {
	return !e.doubtful || r.Repeatable || r.Method == http.MethodGet
}

func (a *API) attempt(ctx context.Context, r Request) (*http.Response, error) {
	query := url.Values{}
	maps.Copy(query, a.Query)
	maps.Copy(query, r.Query)
	address := strings.TrimSuffix(strings.TrimRight(a.Base, "/")+r.Path+"?"+query.Encode(), "?")
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, r.Method, address, bytes.NewReader(r.Body))
	if err != nil {
		return nil, a.failure(sdk.FailureInvalid, fmt.Sprintf("%s's address is wrong: %v", a.Title, err))
	}
	request.Header.Set("User-Agent", "sandcastle/"+version.Sandcastle())
	if r.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(request.Header, a.Header)
	maps.Copy(request.Header, r.Header)

	response, err := HTTP.Do(request)
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err
	}
	switch {
	case err != nil && connected.Load():
		return nil, a.Broken(err)
	case err != nil:
		return nil, a.failure(sdk.FailureTransient, fmt.Sprintf("cannot reach %s at %s: %v; check the network and HTTPS_PROXY", a.Title, request.URL.Host, err))
	case response.StatusCode/100 != 2 && response.StatusCode != http.StatusSwitchingProtocols:
		defer response.Body.Close()
		return nil, a.Refusal(response)
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		a.skew.Store(int64(time.Until(date).Truncate(10 * time.Second)))
	}
	return response, nil
}

// HostTime puts a time that the service gave on the host's clock, or a host that
// is minutes behind would let its leases lapse.
func (a *API) HostTime(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(-time.Duration(a.skew.Load()))
}
