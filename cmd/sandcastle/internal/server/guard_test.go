package server

import (
	"context"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/core"
)

const testToken = "the/token+of-the-tests="

// running is a server outside any repository.
type running struct {
	*Server
	t       *testing.T
	address string
}

func start(t *testing.T, o Options) *running {
	t.Helper()
	t.Parallel()
	config, err := core.LoadConfig(t.TempDir())
	must(t, err)
	o.Config, o.Token, o.Jobs, o.Notify = config, testToken, 1, func(text string) { t.Error(text) }
	s, err := New(o)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- s.Serve(ctx, listener) }()
	t.Cleanup(func() { stop(); must(t, <-ended) })
	return &running{s, t, listener.Addr().String()}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type headers map[string]string

type answer struct {
	status int
	header http.Header
	body   string
}

// ask sends the right token, unless the headers have something else in its place.
func (s *running) ask(pattern, body string, with headers) answer {
	s.t.Helper()
	method, path, _ := strings.Cut(regexp.MustCompile(`\{\w+(\.\.\.)?\}`).ReplaceAllString(strings.TrimSuffix(pattern, "{$}"), "x"), " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.address+path, strings.NewReader(body))
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+testToken)
	for name, value := range with {
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := new(http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	return answer{response.StatusCode, response.Header, string(text)}
}

func TestEveryRouteIsGuarded(t *testing.T) {
	s := start(t, Options{})
	_, port, _ := net.SplitHostPort(s.address)
	patterns := []string{"GET /nothing", "GET /health/../v1/server", "GET /health/", "POST /health", "OPTIONS /v1/server"}
	for _, route := range s.routes() {
		patterns = append(patterns, route.pattern)
	}
	for _, pattern := range patterns {
		for name, c := range map[string]struct {
			with headers
			want int
		}{
			"no token":            {headers{"Authorization": ""}, 401},
			"an empty token":      {headers{"Authorization": "Bearer "}, 401},
			"a wrong token":       {headers{"Authorization": "Bearer " + testToken + "x"}, 401},
			"a part of the token": {headers{"Authorization": "Bearer " + testToken[:20]}, 401},
			"another scheme":      {headers{"Authorization": "Basic " + testToken}, 401},
			"a cookie":            {headers{"Authorization": "", "Cookie": "token=" + testToken}, 401},
			"a wrong subprotocol": {headers{"Authorization": "", "Sec-WebSocket-Protocol": bearerProtocol + "d3Jvbmc"}, 401},
			"a foreign Host":      {headers{"Host": "other.example:" + port}, 403},
			"a foreign address":   {headers{"Host": "192.0.2.1:" + port}, 403},
			"a Host like ours":    {headers{"Host": "localhost.other.example"}, 403},
			"a foreign Origin":    {headers{"Origin": "http://other.example"}, 403},
			"another port":        {headers{"Origin": "http://127.0.0.1:1"}, 403},
			"an opaque Origin":    {headers{"Origin": "null"}, 403},
		} {
			if pattern == "GET /health" && c.want == 401 {
				c.want = 200
			}
			got := s.ask(pattern, "", c.with)
			if got.status != c.want || strings.Contains(got.body, testToken) || got.header.Get("Set-Cookie")+got.header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s with %s: %d, want %d: %v %.200s", pattern, name, got.status, c.want, got.header, got.body)
			}
		}
		if got := s.ask(pattern, "", headers{"Origin": "http://" + s.address}); got.status == 401 || got.status == 403 {
			t.Errorf("%s from the server's own page: %v", pattern, got)
		}
	}
}

func TestWhatIsAccepted(t *testing.T) {
	s := start(t, Options{Hosts: []string{"Box.example:80"}, Origins: []string{"https://App.example:443/"}})
	for _, with := range []headers{
		{"Host": "localhost:9"}, {"Host": "[::1]:9"}, {"Host": "box.example", "Origin": "https://box.example"}, {"Origin": "https://app.example"},
		{"Authorization": "", "Sec-WebSocket-Protocol": "other, " + bearerProtocol + base64.RawURLEncoding.EncodeToString([]byte(testToken))},
	} {
		if got := s.ask("GET /v1/server", "", with); got.status != 200 {
			t.Errorf("with %v: %v", with, got)
		}
	}
	for origin, want := range map[string]string{"https://app.example": "https://app.example", "http://app.example": ""} {
		got := s.ask("OPTIONS /v1/server", "", headers{"Authorization": "", "Origin": origin, "Access-Control-Request-Method": "GET"})
		if got.header.Get("Access-Control-Allow-Origin") != want || (got.status == 204) != (want != "") {
			t.Errorf("a preflight from %s: %v", origin, got)
		}
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, o := range map[string]Options{
		"16 to 1024":    {Token: "short"},
		"no space":      {Token: "a token with some spaces"},
		`"*" is no hos`: {Token: testToken, Hosts: []string{"*"}},
		`"*" is no ori`: {Token: testToken, Origins: []string{"*"}},
		`"null" is no`:  {Token: testToken, Origins: []string{"null"}},
		`/path" is no`:  {Token: testToken, Origins: []string{"http://app.example/path"}},
	} {
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func TestTheStoredTokenIsTheUsersAlone(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	first, path, err := StoredToken()
	must(t, err)
	again, _, err := StoredToken()
	must(t, err)
	if all, _ := filepath.Glob(path + "*"); first != again || len(all) != 1 {
		t.Errorf("the token was %q and then %q, in %v", first, again, all)
	}
	must(t, os.Chmod(path, 0o640))
	if _, _, err := StoredToken(); err == nil || !strings.Contains(err.Error(), "open to other users") {
		t.Errorf("a token that others can read: %v", err)
	}
}
