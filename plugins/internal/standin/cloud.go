// Package standin is what the tests of the hosted providers share. A stand-in is
// a [Cloud], which really runs commands in sandboxes, with one service's routes.
// [Test] holds a provider to the same scenarios against any of them.
package standin

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

// pageSize is small, so that every list has pages.
const pageSize = 2

// Service is what a Cloud must know of the service that it stands in for.
type Service struct {
	// User and Home are those of the service's default image.
	User, Home string
	// Refuse answers in the service's own form. For 429 it asks for a wait of [RetryAfter].
	Refuse func(w http.ResponseWriter, status int, message string)
}

// Cloud is a server on loopback, and the machines behind it.
type Cloud struct {
	// URL is the server's.
	URL string

	t       testing.TB
	service Service
	image   image
	routes  *http.ServeMux

	mu       sync.Mutex
	machines []*Machine
	frozen   bool
	faults   map[Op][]Fault
	requests map[Op][]time.Time
	streams  map[*http.Request]context.CancelCauseFunc
}

// New starts a Cloud with no routes, which ends with the test.
func New(t testing.TB, service Service) *Cloud {
	t.Helper()
	c := &Cloud{
		t: t, service: service, image: newImage(t, service), routes: http.NewServeMux(),
		faults: map[Op][]Fault{}, requests: map[Op][]time.Time{}, streams: map[*http.Request]context.CancelCauseFunc{},
	}
	server := httptest.NewServer(c.routes)
	c.URL = server.URL
	ctx, stop := context.WithCancel(context.Background())
	go c.expire(ctx)
	t.Cleanup(func() {
		stop()
		for _, m := range c.Machines() {
			m.Delete()
		}
		server.CloseClientConnections()
		server.Close()
	})
	return c
}

func (c *Cloud) expire(ctx context.Context) {
	for ticks := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-ticks {
		c.mu.Lock()
		frozen := c.frozen
		c.mu.Unlock()
		for _, m := range c.Machines() {
			if end := m.EndsAt(); !frozen && !end.IsZero() && time.Now().After(end) {
				m.Stop()
			}
		}
	}
}

// Freeze keeps machines from expiring, or lets them again.
func (c *Cloud) Freeze(frozen bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.frozen = frozen
}

// Machines returns those that were not deleted, stopped or not, oldest first.
func (c *Cloud) Machines() []*Machine {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.machines)
}

// Machine returns the one with that ID, or nil.
func (c *Cloud) Machine(id string) *Machine {
	for _, m := range c.Machines() {
		if m.ID == id {
			return m
		}
	}
	return nil
}

// Page returns the page at a cursor, and the next cursor, which is empty at the end.
func Page[T any](all []T, cursor string) (page []T, next string) {
	from, _ := strconv.Atoi(cursor)
	from = min(max(from, 0), len(all))
	if from+pageSize < len(all) {
		return all[from : from+pageSize], strconv.Itoa(from + pageSize)
	}
	return all[from:], ""
}

// Reply answers with JSON.
func Reply[T any](w http.ResponseWriter, status int, answer T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // The client may have gone.
}

// Body reads a request's JSON, or else refuses it and reports false.
func Body[T any](c *Cloud, w http.ResponseWriter, r *http.Request) (body T, ok bool) {
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		c.service.Refuse(w, http.StatusBadRequest, err.Error())
		return body, false
	}
	return body, true
}
