package provider

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/standin"
)

const (
	testToken, testTeam, testProject = "a-token-for-tests", "team_test", "prj_test"
	// The stand-in's account is on the Hobby plan.
	hobbyTimeout, hobbyCPUs = 45 * time.Minute, 4
	home                    = "/vercel"
)

// standIn is Vercel's API as its SDK describes it. It shares no type with the provider.
type standIn struct {
	*standin.Cloud
	token string
	// pending is how many more answers call a new sandbox that.
	pending int

	mu        sync.Mutex
	sandboxes map[string]*fakeSandbox // by machine
	written   map[*standin.Process]int
}

type fakeSandbox struct {
	*standin.Machine
	asked  fakeCreate
	routes []fakeRoute
}

type fakeCreate struct {
	ProjectID, Name, Image, Region string
	Source                         struct{ Type, SnapshotID string }
	Resources                      struct{ VCPUs int }
	Timeout                        *int64
	Tags                           map[string]string
	Ports                          []int
	Persistent                     *bool
	NetworkPolicy                  struct {
		Mode    string
		Allow   []string
		Subnets struct{ Allow, Deny []string }
	}
}

type fakeRoute struct {
	URL       string `json:"url"`
	Subdomain string `json:"subdomain"`
	Port      int    `json:"port"`
}

type object = map[string]any //nolint:forbidigo // Answers are written as the JSON that they are.

func newStandIn(t *testing.T) *standIn {
	s := &standIn{token: testToken, sandboxes: map[string]*fakeSandbox{}, written: map[*standin.Process]int{}}
	s.Cloud = standin.New(t, standin.Service{User: "ubuntu", Home: home, Refuse: func(w http.ResponseWriter, status int, message string) {
		refuse(w, status, strings.ReplaceAll(strings.ToLower(http.StatusText(status)), " ", "_"), message)
	}})
	s.route(standin.Create, "POST /v3/sandboxes", s.create)
	s.route(standin.List, "GET /v2/sandboxes", s.list)
	s.byName(standin.Find, "GET", func(w http.ResponseWriter, _ *http.Request, b *fakeSandbox) { s.describe(w, b) })
	s.byName(standin.Other, "PATCH", s.update)
	s.byName(standin.Delete, "DELETE", func(w http.ResponseWriter, _ *http.Request, b *fakeSandbox) {
		b.Delete()
		standin.Reply(w, http.StatusOK, object{"sandbox": b.record()})
	})
	s.bySession(standin.Extend, "POST", "/extend-timeout", s.extend)
	s.bySession(standin.Other, "POST", "/stop", func(w http.ResponseWriter, _ *http.Request, b *fakeSandbox) {
		b.Stop()
		standin.Reply(w, http.StatusOK, object{"session": b.session()})
	})
	s.sessionRoutes()
	return s
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", fmt.Sprint(standin.RetryAfter.Seconds()))
	}
	standin.Reply(w, status, object{"error": object{"code": code, "message": message}})
}

func (s *standIn) route(op standin.Op, pattern string, handler http.HandlerFunc) {
	s.Handle(op, pattern, func(w http.ResponseWriter, r *http.Request) {
		// A service may repeat a key that it rejects.
		if given := r.Header.Get("Authorization"); given != "Bearer "+s.token || r.URL.Query().Get("teamId") != testTeam {
			refuse(w, http.StatusForbidden, "forbidden", "Not authorized: "+given)
			return
		}
		handler(w, r)
	})
}

type sandboxHandler func(http.ResponseWriter, *http.Request, *fakeSandbox)

func (s *standIn) byName(op standin.Op, method string, handler sandboxHandler) {
	s.route(op, method+" /v2/sandboxes/{name}", func(w http.ResponseWriter, r *http.Request) {
		for _, b := range s.all() {
			if b.asked.Name == r.PathValue("name") && r.URL.Query().Get("projectId") == testProject {
				handler(w, r, b)
				return
			}
		}
		refuse(w, http.StatusNotFound, "not_found", "Sandbox not found")
	})
}

func (s *standIn) bySession(op standin.Op, method, path string, handler sandboxHandler) {
	s.route(op, method+" /v2/sandboxes/sessions/{session}"+path, func(w http.ResponseWriter, r *http.Request) {
		all := s.all()
		switch i := slices.IndexFunc(all, func(b *fakeSandbox) bool { return b.ID == r.PathValue("session") }); {
		case i < 0:
			refuse(w, http.StatusNotFound, "not_found", "Session not found")
		case all[i].Stopped():
			refuse(w, http.StatusGone, "sandbox_stopped", "Sandbox has stopped execution and is no longer available")
		default:
			handler(w, r, all[i])
		}
	})
}

func (s *standIn) all() (all []*fakeSandbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.Machines() {
		if b := s.sandboxes[m.ID]; b != nil {
			all = append(all, b)
		}
	}
	return all
}

// create lets a name be used twice, since what Vercel does then is not known.
func (s *standIn) create(w http.ResponseWriter, r *http.Request) {
	asked, ok := standin.Body[fakeCreate](s.Cloud, w, r)
	timeout := time.Duration(*cmp.Or(asked.Timeout, new(int64(300_000)))) * time.Millisecond
	switch {
	case !ok:
	case asked.ProjectID != testProject:
		refuse(w, http.StatusNotFound, "not_found", "Project not found")
	case timeout <= 0 || timeout > hobbyTimeout:
		refuse(w, http.StatusBadRequest, "sandbox_timeout_invalid", "The timeout is beyond the plan's limit")
	case asked.Resources.VCPUs > hobbyCPUs, len(asked.Tags) > 5, len(asked.Ports) > 15, asked.Image != "" && asked.Source.Type == "snapshot":
		refuse(w, http.StatusBadRequest, "bad_request", "Invalid request: beyond the plan's limits")
	default:
		m, err := s.Boot(asked.Tags, timeout)
		if err != nil {
			refuse(w, http.StatusInternalServerError, "internal_server_error", err.Error())
			return
		}
		asked.Name = cmp.Or(asked.Name, m.ID)
		b := &fakeSandbox{Machine: m, asked: asked}
		s.publish(b, asked.Ports)
		s.describe(w, b)
	}
}

// publish replaces a sandbox's ports, and enters it if it is new.
func (s *standIn) publish(b *fakeSandbox, ports []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sandboxes[b.ID], b.routes = b, []fakeRoute{}
	for _, port := range ports {
		b.routes = append(b.routes, fakeRoute{b.Publish(port, "", ""), fmt.Sprint("sb-", port), port})
	}
}

func (s *standIn) describe(w http.ResponseWriter, b *fakeSandbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	session := b.session()
	if s.pending > 0 {
		s.pending--
		session["status"] = "pending"
	}
	standin.Reply(w, http.StatusOK, object{"sandbox": b.record(), "session": session, "routes": b.routes})
}

func (s *standIn) update(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	if asked, ok := standin.Body[struct{ Ports []int }](s.Cloud, w, r); ok {
		s.publish(b, asked.Ports)
		s.describe(w, b)
	}
}

func (s *standIn) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if query.Get("project") != testProject || len(query["tags"]) > 1 {
		refuse(w, http.StatusBadRequest, "bad_request", "Invalid request: give a project, and at most one tag")
		return
	}
	key, value, _ := strings.Cut(query.Get("tags"), ":")
	records := []object{}
	for _, b := range s.all() {
		if b.Labels[key] == value {
			records = append(records, b.record())
		}
	}
	page, next := standin.Page(records, query.Get("cursor"))
	pagination := object{"count": len(page), "next": nil}
	if next != "" {
		pagination["next"] = next
	}
	standin.Reply(w, http.StatusOK, object{"sandboxes": page, "pagination": pagination})
}

func (s *standIn) extend(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	asked, ok := standin.Body[struct{ Duration int64 }](s.Cloud, w, r)
	switch end := b.EndsAt().Add(time.Duration(asked.Duration) * time.Millisecond); {
	case !ok:
	case asked.Duration <= 0 || end.Sub(b.CreatedAt()) > hobbyTimeout:
		refuse(w, http.StatusBadRequest, "sandbox_timeout_invalid", "The timeout is beyond the plan's limit")
	default:
		b.SetEnd(end)
		standin.Reply(w, http.StatusOK, object{"session": b.session()})
	}
}

func (b *fakeSandbox) status() string {
	if b.Stopped() {
		return "stopped"
	}
	return "running"
}

func (b *fakeSandbox) record() object {
	created := b.CreatedAt().UnixMilli()
	record := object{
		"name": b.asked.Name, "persistent": *cmp.Or(b.asked.Persistent, new(true)), "status": b.status(), "currentSessionId": b.ID,
		"createdAt": created, "updatedAt": created, "expiresAt": b.EndsAt().UnixMilli(),
	}
	if b.Labels != nil {
		record["tags"] = b.Labels
	}
	return record
}

func (b *fakeSandbox) session() object {
	created, cpus := b.CreatedAt().UnixMilli(), cmp.Or(b.asked.Resources.VCPUs, 2)
	return object{
		"id": b.ID, "status": b.status(), "vcpus": cpus, "memory": 2048 * cpus, "region": cmp.Or(b.asked.Region, "iad1"), "cwd": home,
		"timeout": b.EndsAt().Sub(b.CreatedAt()).Milliseconds(), "requestedAt": created, "startedAt": created, "createdAt": created, "updatedAt": created,
	}
}
