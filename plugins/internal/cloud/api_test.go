package cloud

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func serve(t *testing.T, handler http.HandlerFunc) (*API, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return &API{Title: "It", Base: server.URL, Secrets: []string{"hush"}, LoginCure: "set KEY"}, &requests
}

func TestRefusals(t *testing.T) {
	inAnHour := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	for _, c := range []struct {
		status              int
		header, value, body string
		class               sdk.FailureClass
		code, text          string
	}{
		{401, "", "", `{"error":{"code":"bad","message":"hush is wrong"}}`, sdk.FailureLogin, "bad", "It answered 401: [secret] is wrong; set KEY"},
		{400, "", "", `{"statusCode":400,"message":["a","b"],"error":"Bad Request"}`, sdk.FailureOther, "", `["a","b"]`},
		{404, "", "", `{"code":404,"message":"no such\nthing"}`, sdk.FailureOther, "", "404: no such thing"},
		{429, "Retry-After", "3600", "", sdk.FailureRateLimit, "", "Too Many Requests"},
		{429, "Retry-After", inAnHour, "", sdk.FailureRateLimit, "", "plan's limits"},
		{429, "Retry-After-sandbox-create", "3600", "", sdk.FailureRateLimit, "", "429"},
		{502, "", "", strings.Repeat("<html>", 1<<20), sdk.FailureTransient, "", "try again later"},
		{307, "Location", "/elsewhere", "", sdk.FailureOther, "", "Temporary Redirect"},
	} {
		api, requests := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if c.header != "" {
				w.Header().Set(c.header, c.value)
			}
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		err := api.Do(t.Context(), Request{Method: http.MethodPost})
		failure, ok := errors.AsType[*sdk.Failure](err)
		status, code := Answered(err)
		if !ok || failure.Class != c.class || status != c.status || code != c.code || !strings.Contains(err.Error(), c.text) || len(err.Error()) > 2*maxErrorText {
			t.Fatalf("%d: got %.2000v (%d, %q)", c.status, err, status, code)
		}
		if waits := time.Until(failure.RetryAt) > 30*time.Minute; requests.Load() != 1 || waits != (c.status == http.StatusTooManyRequests) {
			t.Errorf("%d: %d requests, and to try again at %v", c.status, requests.Load(), failure.RetryAt)
		}
	}
}

func TestCutAnswerIsAskedForAgainOnlyIfHarmless(t *testing.T) {
	for _, repeatable := range []bool{false, true} {
		var cut atomic.Bool
		api, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if _, _ = io.WriteString(w, `"who`); cut.Swap(true) {
				_, _ = io.WriteString(w, `le"`)
			}
		})
		got, err := Call[string](t.Context(), api, Request{Method: http.MethodPost, Repeatable: repeatable})
		if (got == "whole") != repeatable || doubtful(passing(err)) == repeatable {
			t.Errorf("repeatable %v: got %q, %v", repeatable, got, err)
		}
	}
}

func TestHostTime(t *testing.T) {
	theirs := time.Now().Add(time.Hour)
	api, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", theirs.UTC().Format(http.TimeFormat))
	})
	if err := api.Do(t.Context(), Request{Method: http.MethodGet}); err != nil || time.Until(api.HostTime(theirs)).Abs() > time.Minute {
		t.Errorf("their now is our %v: %v", api.HostTime(theirs), err)
	}
}

func TestCheckEndpoint(t *testing.T) {
	for endpoint, fit := range map[string]bool{
		"https://example.com/api": true, "http://127.0.0.1:1": true, "http://[::1]": true, "http://localhost:1/": true,
		"http://example.com": false, "example.com": false, "https://": false, "https://me:hush@example.com": false, "https://example.com?a": false, "https://a\nb": false,
	} {
		if err := CheckEndpoint("it", endpoint); (err == nil) != fit || strings.Contains(fmt.Sprint(err), "hush") {
			t.Errorf("%q: %v", endpoint, err)
		}
	}
}
