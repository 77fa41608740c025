package e2e

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"mime"
	"net/http"
	"strings"
	"sync"
	"syscall"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/sandcastle-go/sandcastle/core"
)

// served is a running `sandcastle serve`, and a client that holds each answer to its OpenAPI document.
type served struct {
	*process
	url, token string
	client     *http.Client

	mu       sync.Mutex
	paths    *http.ServeMux
	document struct {
		Paths map[string]struct{ Get, Post operation }
	}
	schemas *jsonschema.Compiler
}

type operation struct {
	Responses map[string]struct {
		Ref string `json:"$ref"`
	}
}

// obedient is the config of an agent that runs its prompt as a script.
const obedient = "[network]\nmode = 'none'\n[agent]\nname = 'command'\nrun = '''\n" + prelude + "eval \"$(cat)\"'''\n"

func (w *world) serve(flags ...string) *served {
	w.t.Helper()
	return w.serveTo(&http.Client{Transport: &http.Transport{}, Timeout: patience}, flags...)
}

func (w *world) serveTo(client *http.Client, flags ...string) *served {
	w.t.Helper()
	s := &served{process: w.launch("", append([]string{"serve", "--listen", "127.0.0.1:0", "--drain-timeout", "0"}, flags...)...), client: client}
	w.t.Cleanup(func() { _ = s.cmd.Wait() }) // The test's context has ended it.
	w.eventually("the server to start", func() bool {
		if strings.Contains(s.stderr.String(), "error:") {
			w.t.Fatal(s.stderr)
		}
		return strings.Contains(s.stderr.String(), "The token is") && s.stdout.String() != ""
	})
	s.url = s.stdout.String()
	s.token = w.sh(`echo "${SANDCASTLE_TOKEN:-$(cat ~/.local/state/sandcastle/server/token)}"`)

	text, err := yaml.YAMLToJSON(s.readAll(s.open("GET /v1/openapi.yaml", ""))) //nolint:bodyclose // readAll does.
	must(w.t, err)
	must(w.t, json.Unmarshal(text, &s.document))
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	must(w.t, err)
	s.schemas, s.paths = jsonschema.NewCompiler(), http.NewServeMux()
	must(w.t, s.schemas.AddResource("urn:api", parsed))
	for path := range s.document.Paths {
		s.paths.Handle(path, http.NotFoundHandler())
	}
	return s
}

// end has the server drain.
func (s *served) end() {
	s.t.Helper()
	lacks(s.t, s.signal(syscall.SIGTERM).wait().done().stderr+s.stdout.String(), s.token)
}

// open sends a request such as "GET /health", with headers as names and values.
func (s *served) open(request, body string, headers ...string) *http.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	r.Header.Set("Authorization", "Bearer "+s.token)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := s.client.Do(r)
	must(s.t, err)
	return response
}

func (s *served) readAll(response *http.Response) []byte {
	s.t.Helper()
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(s.t, err)
	return body
}

// conforms checks text against a part of what the document says of a response.
func (s *served) conforms(response *http.Response, part string, text []byte) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	_, path := s.paths.Handler(response.Request)
	described, status := s.document.Paths[path].Get, fmt.Sprint(response.StatusCode)
	if response.Request.Method == http.MethodPost {
		described = s.document.Paths[path].Post
	}
	if response.StatusCode >= http.StatusBadRequest {
		status = "default"
	}
	escape := strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	at := cmp.Or(described.Responses[status].Ref, "#/paths/"+escape(path)+"/"+strings.ToLower(response.Request.Method)+"/responses/"+status)
	schema, err := s.schemas.Compile("urn:api" + at + "/content/" + escape(mediaType) + part)
	must(s.t, err)
	if part != "" {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		must(s.t, err)
		must(s.t, schema.Validate(value))
	}
}

func call[T any](s *served, status int, request, body string, headers ...string) (answer T) {
	s.t.Helper()
	response := s.open(request, body, headers...)
	text := s.readAll(response)
	if response.StatusCode != status {
		s.t.Fatalf("%s %s: %d, want %d: %s\n%s", request, body, response.StatusCode, status, text, s.stderr)
	}
	s.conforms(response, "/schema", text)
	must(s.t, json.Unmarshal(text, &answer))
	return answer
}

func (s *served) refuses(status int, request, body, says string, headers ...string) {
	s.t.Helper()
	contains(s.t, call[struct{ Error string }](s, status, request, body, headers...).Error, says)
}

// begin starts a run of the obedient agent. More are further fields.
func (s *served) begin(script string, more ...string) string {
	s.t.Helper()
	prompt, _ := json.Marshal(script)
	return call[core.RunDetails](s, 202, "POST /v1/runs", "{"+strings.Join(append(more, `"prompt":`+string(prompt)), ",")+"}").RunID
}

// ended follows a run to its end.
func (s *served) ended(id string) core.RunDetails {
	s.t.Helper()
	s.listen("GET /v1/runs/"+id+"/events", "").until("event: done")
	return call[core.RunDetails](s, 200, "GET /v1/runs/"+id, "")
}

type sentEvent struct{ name, id, data string }

func sentEvents(body io.Reader) iter.Seq[sentEvent] {
	return func(yield func(sentEvent) bool) {
		lines, e := bufio.NewScanner(body), sentEvent{name: "message"}
		for lines.Buffer(nil, 16<<20); lines.Scan(); {
			switch field, value, _ := strings.Cut(lines.Text(), ": "); {
			case field == "event":
				e.name = value
			case field == "id":
				e.id = value
			case field == "data":
				e.data = value
			case field == "" && e.data != "":
				if !yield(e) {
					return
				}
				e = sentEvent{name: "message"}
			}
		}
	}
}

// listening is a stream of events that is being read.
type listening struct {
	*served
	response *http.Response
	next     func() (sentEvent, bool)
	heard    []sentEvent
}

func (s *served) listen(request, body string, headers ...string) *listening {
	s.t.Helper()
	response := s.open(request, body, append(headers, "Accept", "text/event-stream")...)
	if response.StatusCode != http.StatusOK {
		s.t.Fatalf("%s: %d %s", request, response.StatusCode, s.readAll(response))
	}
	next, stop := iter.Pull(sentEvents(response.Body))
	s.t.Cleanup(func() { response.Body.Close(); stop() })
	return &listening{served: s, response: response, next: next}
}

// until reads up to the first event that has all the parts.
func (l *listening) until(parts ...string) sentEvent {
	l.t.Helper()
events:
	for {
		e, more := l.next()
		if !more {
			l.t.Fatalf("the stream ended without %q: %.3000v\n%s", parts, l.heard, l.stderr)
		}
		l.conforms(l.response, "/x-events/"+e.name, []byte(e.data))
		l.heard = append(l.heard, e)
		for _, part := range parts {
			if !strings.Contains("event: "+e.name+"\n"+e.data, part) {
				continue events
			}
		}
		return e
	}
}
