package provider

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/standin"
)

const (
	testKey = "e2b_0123456789abcdef"
	home    = "/home/user"
	// The stand-in's account is on the Hobby plan.
	hobbyTimeout, hobbySandboxes = time.Hour, 20
)

// envdVersions has the stand-in's templates.
var envdVersions = map[string]string{"base": "0.6.4", "team/snapshot:default": "0.6.4", "old": "0.2.0", "ancient": "0.1.5"}

// standIn is E2B's API and gateway as its SDK and source describe them. It shares no
// type with the provider.
type standIn struct {
	*standin.Cloud
	t *testing.T

	mu        sync.Mutex
	sandboxes map[string]*fakeSandbox
}

type fakeSandbox struct {
	*standin.Machine
	asked                     fakeCreate
	accessToken, trafficToken string

	mu       sync.Mutex
	pausedAt time.Time
	ports    map[int]string
}

type fakeCreate struct {
	TemplateID string
	Timeout    *int32
	Metadata   map[string]string
	Network    struct {
		AllowOut, DenyOut  []string
		AllowPublicTraffic *bool
	}
}

type object = map[string]any //nolint:forbidigo // Answers are written as the JSON that they are.

type sandboxHandler func(http.ResponseWriter, *http.Request, *fakeSandbox)

func newStandIn(t *testing.T) *standIn {
	s := &standIn{t: t, sandboxes: map[string]*fakeSandbox{}}
	s.Cloud = standin.New(t, standin.Service{User: "user", Home: home, Refuse: refuse})
	s.control(standin.Create, "POST /v2/sandboxes", s.create)
	s.control(standin.List, "GET /v2/sandboxes", s.list)
	s.byID(standin.Find, "GET /sandboxes/{id}", func(w http.ResponseWriter, _ *http.Request, b *fakeSandbox) {
		record := b.record()
		record["envdAccessToken"], record["domain"] = b.accessToken, nil
		standin.Reply(w, http.StatusOK, record)
	})
	s.byID(standin.Delete, "DELETE /sandboxes/{id}", func(w http.ResponseWriter, _ *http.Request, b *fakeSandbox) {
		b.Delete()
		w.WriteHeader(http.StatusNoContent)
	})
	s.byID(standin.Other, "POST /sandboxes/{id}/pause", func(w http.ResponseWriter, _ *http.Request, b *fakeSandbox) {
		if b.paused() {
			refuse(w, http.StatusConflict, "The sandbox is already paused")
			return
		}
		s.pause(b)
		w.WriteHeader(http.StatusNoContent)
	})
	s.byID(standin.Extend, "POST /sandboxes/{id}/timeout", s.setTimeout)
	s.byID(standin.Other, "POST /v2/sandboxes/{id}/connect", s.connect)
	s.gatewayRoutes()
	return s
}

func refuse(w http.ResponseWriter, status int, message string) {
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", fmt.Sprint(standin.RetryAfter.Seconds()))
	}
	standin.Reply(w, status, object{"code": status, "message": message})
}

func (s *standIn) control(op standin.Op, pattern string, handler http.HandlerFunc) {
	s.Handle(op, pattern, func(w http.ResponseWriter, r *http.Request) {
		// A service may repeat a key that it rejects.
		if given := r.Header.Get("X-API-KEY"); given != testKey {
			refuse(w, http.StatusUnauthorized, "Invalid API key: "+given)
			return
		}
		handler(w, r)
	})
}

func (s *standIn) byID(op standin.Op, pattern string, handler sandboxHandler) {
	s.control(op, pattern, func(w http.ResponseWriter, r *http.Request) {
		if b := s.find(r.PathValue("id")); b != nil {
			handler(w, r, b)
		} else {
			refuse(w, http.StatusNotFound, "The sandbox does not exist, or you have no access to it")
		}
	})
}

// all has the newest first. E2B keeps no record of one that has ended.
func (s *standIn) all() (all []*fakeSandbox) {
	for _, m := range slices.Backward(s.Machines()) {
		if b := s.find(m.ID); b != nil {
			all = append(all, b)
		}
	}
	return all
}

func (s *standIn) find(id string) *fakeSandbox {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.sandboxes[id]; b != nil && !b.Stopped() {
		return b
	}
	return nil
}

func timeoutOf(seconds *int32) time.Duration {
	return time.Duration(*cmp.Or(seconds, new(int32(300)))) * time.Second
}

func isDomain(entry string) bool {
	address, _, _ := strings.Cut(entry, "/")
	_, err := netip.ParseAddr(address)
	return err != nil
}

func (s *standIn) create(w http.ResponseWriter, r *http.Request) {
	asked, ok := standin.Body[fakeCreate](s.Cloud, w, r)
	timeout, network, version := timeoutOf(asked.Timeout), asked.Network, envdVersions[asked.TemplateID]
	switch {
	case !ok:
	case version == "":
		refuse(w, http.StatusNotFound, fmt.Sprintf("template '%s' not found", asked.TemplateID))
	case version < "0.2.0":
		refuse(w, http.StatusBadRequest, "The template is too old for secured access: build it again")
	case timeout <= 0 || timeout > hobbyTimeout:
		refuse(w, http.StatusBadRequest, "The timeout must be above 0, and at most 1 hour")
	case slices.ContainsFunc(network.DenyOut, isDomain), slices.ContainsFunc(network.AllowOut, isDomain) && !slices.Contains(network.DenyOut, "0.0.0.0/0"):
		refuse(w, http.StatusBadRequest, "A domain can only be allowed, and only with 0.0.0.0/0 denied")
	case len(s.all()) >= hobbySandboxes:
		standin.Reply(w, http.StatusTooManyRequests, object{"code": http.StatusTooManyRequests, "message": "The team has all the sandboxes that it may"})
	default:
		m, err := s.Boot(asked.Metadata, timeout)
		if err != nil {
			refuse(w, http.StatusInternalServerError, err.Error())
			return
		}
		b := &fakeSandbox{Machine: m, asked: asked, accessToken: rand.Text(), ports: map[int]string{}}
		if !*cmp.Or(network.AllowPublicTraffic, new(true)) {
			b.trafficToken = rand.Text()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sandboxes[m.ID] = b
		standin.Reply(w, http.StatusCreated, b.connection())
	}
}

func (s *standIn) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	once, err := url.QueryUnescape(query.Get("metadata"))
	filter, parseErr := url.ParseQuery(once)
	if err := cmp.Or(err, parseErr); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	records := []object{}
	for _, b := range s.all() {
		record := b.record()
		wanted := !query.Has("state") || slices.Contains(strings.Split(query.Get("state"), ","), record["state"].(string))
		for key := range filter {
			wanted = wanted && b.Labels[key] == filter.Get(key)
		}
		if wanted {
			records = append(records, record)
		}
	}
	page, next := standin.Page(records, query.Get("nextToken"))
	if next != "" {
		w.Header().Set("X-Next-Token", next)
	}
	standin.Reply(w, http.StatusOK, page)
}

func (s *standIn) setTimeout(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	switch asked, ok := standin.Body[struct{ Timeout int32 }](s.Cloud, w, r); {
	case !ok:
	case b.paused():
		refuse(w, http.StatusNotFound, "The sandbox is not running")
	default:
		b.SetEnd(b.clamp(timeoutOf(&asked.Timeout)))
		w.WriteHeader(http.StatusNoContent)
	}
}

func (b *fakeSandbox) clamp(timeout time.Duration) time.Time {
	return slices.MinFunc([]time.Time{time.Now().Add(timeout), b.CreatedAt().Add(hobbyTimeout)}, time.Time.Compare)
}

func (s *standIn) connect(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	asked, ok := standin.Body[struct{ Timeout *int32 }](s.Cloud, w, r)
	if !ok {
		return
	}
	if timeoutOf(asked.Timeout) > hobbyTimeout {
		refuse(w, http.StatusBadRequest, "The timeout must be at most 1 hour")
		return
	}
	status := http.StatusOK
	if b.paused() {
		status = http.StatusCreated
		b.setPaused(time.Time{})
	}
	if end := b.clamp(timeoutOf(asked.Timeout)); end.After(b.EndsAt()) {
		b.SetEnd(end)
	}
	standin.Reply(w, status, b.connection())
}

// pause cuts the sandbox off. Unlike E2B's, it does not freeze the processes.
func (s *standIn) pause(b *fakeSandbox) {
	b.setPaused(time.Now())
	b.SetEnd(time.Time{})
	s.DropStreams()
}

func (b *fakeSandbox) setPaused(at time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pausedAt = at
}

func (b *fakeSandbox) pausedSince() time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pausedAt
}

func (b *fakeSandbox) paused() bool { return !b.pausedSince().IsZero() }

func (b *fakeSandbox) envdVersion() string { return envdVersions[b.asked.TemplateID] }

func (b *fakeSandbox) identity() object {
	return object{"sandboxID": b.ID, "templateID": b.asked.TemplateID, "clientID": "client", "envdVersion": b.envdVersion()}
}

func (b *fakeSandbox) connection() object {
	answer := b.identity()
	answer["envdAccessToken"], answer["domain"], answer["trafficAccessToken"] = b.accessToken, nil, nil
	if b.trafficToken != "" {
		answer["trafficAccessToken"] = b.trafficToken
	}
	return answer
}

func (b *fakeSandbox) record() object {
	record := b.identity()
	record["cpuCount"], record["memoryMB"], record["diskSizeMB"] = 2, 512, 10240
	record["state"], record["startedAt"], record["endAt"] = "running", b.CreatedAt(), b.EndsAt()
	if at := b.pausedSince(); !at.IsZero() {
		record["state"], record["endAt"] = "paused", at
	}
	if b.Labels != nil {
		record["metadata"] = b.Labels
	}
	return record
}
