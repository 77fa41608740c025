package scriptedmodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
)

// bytesPerToken is this model's whole tokenizer.
const bytesPerToken = 4

// Dialogue is a model whose replies a test writes. It serves Anthropic's Messages and
// OpenAI's Chat Completions, and refuses the histories that the real endpoints refuse.
type Dialogue struct {
	// Key is the one key that is accepted. Any is, if it is empty.
	Key string
	// Window is the most tokens that a request may have, if it is set.
	Window int
	// Reply may be called from several goroutines.
	Reply func(Request) Reply

	mu       sync.Mutex
	cached   map[string]bool
	refusals []string
}

// Request is what the model was asked, in either protocol.
type Request struct {
	Model, System string
	Tools         []string
	// Messages alternate, and the user's are first and last.
	Messages []Message
	// Tokens is its size, and Cached how much of that was read from the cache.
	Tokens, Cached int
	Header         http.Header
	Body           []byte
}

// Last is the message to reply to.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// Message is what one side said.
type Message struct {
	FromModel       bool
	Thinking, Words string
	Calls           []Call
	Results         []Result
}

// Call is the use of a tool. Its arguments need not be JSON. In a reply an id is made up
// if there is none.
type Call struct{ ID, Name, Arguments string }

// Result is what came of a call.
type Result struct {
	ID, Text string
	Failed   bool
}

// Reply is what the model does about a request.
type Reply struct {
	Thinking, Words string
	Calls           []Call
	// CutOff says that it ran out of tokens, and Broken ends the stream before its last events.
	CutOff, Broken bool
	// Status, if set, sends the Body and the Header instead, as they are.
	Status int
	Body   string
	Header http.Header
}

// Say is a reply of words.
func Say(words string) Reply { return Reply{Words: words} }

// Use is a reply that calls one tool.
func Use(tool, arguments string) Reply {
	return Reply{Calls: []Call{{Name: tool, Arguments: arguments}}}
}

// Run is a reply that calls the tool bash.
func Run(command string) Reply { return Use("bash", `{"command":`+quote(command)+`}`) }

// InOrder gives each reply once, and then repeats the last.
func InOrder(replies ...Reply) func(Request) Reply {
	var mu sync.Mutex
	return func(Request) Reply {
		mu.Lock()
		defer mu.Unlock()
		reply := replies[0]
		if len(replies) > 1 {
			replies = replies[1:]
		}
		return reply
	}
}

// Refusals are the reasons for which requests were found malformed or too large.
func (d *Dialogue) Refusals() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.refusals)
}

// protocol is one way to read a request and write a reply.
type protocol interface {
	// read fills in the request and the prefix, or says what is wrong in the endpoint's words.
	read(*Request, *prefix) error
	overflow(tokens, window int) error
	fail(w http.ResponseWriter, status int, message string)
	write(http.ResponseWriter, Request, Reply, *prefix)
}

func (d *Dialogue) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	wire, served := map[string]protocol{"/v1/messages": messagesWire{}, "/v1/chat/completions": chatWire{}}[r.URL.Path]
	if !served {
		http.NotFound(w, r)
		return
	}
	if d.Key != "" && r.Header.Get("X-Api-Key") != d.Key && r.Header.Get("Authorization") != "Bearer "+d.Key {
		wire.fail(w, http.StatusUnauthorized, "invalid API key")
		return
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxRequest))
	request, read := Request{Header: r.Header, Body: body}, &prefix{}
	err = cmp.Or(err, wire.read(&request, read))
	if request.Tokens = read.tokens(); err == nil && d.Window > 0 && request.Tokens > d.Window {
		err = wire.overflow(request.Tokens, d.Window)
	}
	if err != nil {
		d.mu.Lock()
		d.refusals = append(d.refusals, err.Error())
		d.mu.Unlock()
		wire.fail(w, http.StatusBadRequest, err.Error())
		return
	}
	request.Cached = d.cache(read)
	reply := d.Reply(request)
	if reply.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		maps.Copy(w.Header(), reply.Header)
		w.WriteHeader(reply.Status)
		fmt.Fprint(w, reply.Body)
		return
	}
	wire.write(w, request, reply, read)
}

// checkPairs wants each call answered in the next message, and no other results.
func checkPairs(all []Message, unanswered, unasked string) error {
	var open []Call
	seen := map[string]bool{}
	for i, message := range append(slices.Clone(all), Message{}) {
		for _, result := range message.Results {
			at := slices.IndexFunc(open, func(call Call) bool { return call.ID == result.ID })
			if at < 0 {
				return fmt.Errorf("messages.%d: %s: %s", i, unasked, result.ID)
			}
			open = slices.Delete(open, at, at+1)
		}
		if len(open) > 0 {
			return fmt.Errorf("messages.%d: %s: %s", i-1, unanswered, open[0].ID)
		}
		open = slices.Clone(message.Calls)
		for _, call := range open {
			if seen[call.ID] || call.Name == "" {
				return fmt.Errorf("messages.%d: a tool call needs a name and a unique id: %s", i, call.ID)
			}
			seen[call.ID] = true
		}
	}
	return nil
}

// side returns the last message, after starting one if that is the other side's.
func (r *Request) side(fromModel bool) *Message {
	if len(r.Messages) == 0 || r.Last().FromModel != fromModel {
		r.Messages = append(r.Messages, Message{FromModel: fromModel})
	}
	return &r.Messages[len(r.Messages)-1]
}

func (m *Message) say(words string) {
	if m.Words != "" {
		m.Words += "\n\n"
	}
	m.Words += words
}

// halves splits a text as a stream might.
func halves(text string) []string {
	if runes := []rune(text); len(runes) > 1 {
		return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
	}
	return []string{text}
}

func isObject(text []byte) bool { return len(text) > 0 && text[0] == '{' && json.Valid(text) }
