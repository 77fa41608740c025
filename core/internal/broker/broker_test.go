package broker

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
)

const realKey = "sk-dummy-0123456789"

// brokered is a broker for an API that the test serves.
type brokered struct {
	*testing.T
	url, placeholder string
}

func broker(t *testing.T, path string, api http.HandlerFunc) brokered {
	upstream := httptest.NewTLSServer(api)
	t.Cleanup(upstream.Close)
	base, _ := url.Parse(upstream.URL + path)
	b := New(base, upstream.Client().Transport)
	placeholder := b.Add(realKey+"\n", "sk-", []string{"X-Api-Key", "Authorization"})
	front := httptest.NewServer(b)
	t.Cleanup(front.Close)
	return brokered{t, b.URL(front.Listener.Addr().String()), placeholder}
}

func (b brokered) open(method, path string, headers ...string) *http.Response {
	b.Helper()
	request, err := http.NewRequestWithContext(b.Context(), method, b.url+path, nil)
	if err != nil {
		b.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		b.Fatal(err)
	}
	return response
}

// ask returns all that the sandbox would see.
func (b brokered) ask(method, path string, headers ...string) string {
	b.Helper()
	response := b.open(method, path, headers...)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		b.Fatal(err)
	}
	return fmt.Sprint(response.Status, response.Header, string(body), response.Trailer)
}

func TestTheKeyGoesOnlyInItsOwnHeaders(t *testing.T) {
	seen := make(chan string, 1)
	b := broker(t, "/v1", func(_ http.ResponseWriter, r *http.Request) {
		seen <- strings.Join([]string{r.RequestURI, r.Header.Get("X-Api-Key"), r.Header.Get("Authorization"), r.Header.Get("User-Agent")}, "|")
	})
	p := b.placeholder
	if !strings.HasPrefix(p, "sk-") || strings.Contains(p, "dummy") {
		t.Errorf("the placeholder is %s", p)
	}
	for _, c := range [][3]string{
		{p, "Bearer " + p, realKey + "|Bearer " + realKey},
		{p + "x", "Basic " + p, p + "x|Basic " + p},
		{"", "Bearer own", "|Bearer own"},
	} {
		b.ask(http.MethodPost, "/m?key="+p, "X-Api-Key", c[0], "Authorization", c[1], "User-Agent", p)
		if got, want := <-seen, "/v1/m?key="+p+"|"+c[2]+"|"+p; got != want {
			t.Errorf("the API saw %s, want %s", got, want)
		}
	}
}

func TestAnEchoOfTheKeyIsHidden(t *testing.T) {
	b := broker(t, "", func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("X-Api-Key")
		if r.URL.Path == "/packed" {
			w.Header().Set("Content-Encoding", "br")
		}
		w.Header().Set("Echo", key)
		w.Header().Set("Trailer", "Late")
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, r.Header.Get("Range"), r.Header.Get("Accept-Encoding"), " bad key "+key[:7])
		_ = http.NewResponseController(w).Flush()
		fmt.Fprint(w, key[7:]+", sk-")
		w.Header().Set("Late", key)
	})
	got := b.ask(http.MethodGet, "/", "X-Api-Key", b.placeholder, "Range", "bytes=0-9", "Accept-Encoding", "br")
	if strings.Contains(got, realKey) || !strings.Contains(got, "]identity bad key [redacted], sk-map[Late:[[redacted]]]") || !strings.Contains(got, "Echo:[[redacted]]") {
		t.Error(got)
	}
	if got := b.ask(http.MethodGet, "/packed", "X-Api-Key", b.placeholder); !strings.HasPrefix(got, "502") || strings.Contains(got, "bad key") {
		t.Error(got)
	}
}

func TestARedirectCarriesNoKey(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "the other got ", strings.ToUpper(r.Header.Get("X-Api-Key")))
	}))
	defer other.Close()
	b := broker(t, "", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
	})
	if got := b.ask(http.MethodGet, "/", "X-Api-Key", b.placeholder); !strings.Contains(got, "the other got "+strings.ToUpper(b.placeholder)) {
		t.Error(got)
	}
}

func TestWhatIsNotPassedOn(t *testing.T) {
	b := broker(t, "/tenant/v1", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the API got %s %s", r.Method, r.RequestURI) })
	b.url = strings.TrimSuffix(b.url, "/tenant/v1")
	for _, path := range []string{"/other/v1", "/tenant2/v1", "/tenant/../other", "/tenant/%2e%2e/other", "/tenant/..;/other", "/tenant/%252e%252e/other", "/tenant/x%5c..%5c..%5cother"} {
		if got := b.ask(http.MethodPost, path, "X-Api-Key", b.placeholder); !strings.HasPrefix(got, "404") {
			t.Errorf("%s: %s", path, got)
		}
	}
	if got := b.ask(http.MethodTrace, "/tenant/v1"); !strings.HasPrefix(got, "405") {
		t.Error(got)
	}
	if got := b.ask(http.MethodGet, "/tenant/v1", "Connection", "Upgrade", "Upgrade", "websocket"); !strings.HasPrefix(got, "426") {
		t.Error(got)
	}
}

func TestEachEventArrivesBeforeTheNextIsSent(t *testing.T) {
	arrived := make(chan struct{})
	b := broker(t, "", func(w http.ResponseWriter, r *http.Request) {
		for range 3 {
			fmt.Fprint(w, "data: sk\n")
			_ = http.NewResponseController(w).Flush()
			select {
			case <-arrived:
			case <-r.Context().Done():
			}
		}
	})
	response := b.open(http.MethodPost, "/")
	defer response.Body.Close()
	reader := bufio.NewReader(response.Body)
	for range 3 {
		if line, err := reader.ReadString('\n'); line != "data: sk\n" {
			t.Fatal(line, err)
		}
		arrived <- struct{}{}
	}
}
