package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/standin"
)

const (
	testKey, testJWT, testOrganization = "a-key-for-tests", "a.jwt.for-tests", "org-test"
	home                               = "/home/daytona"
	// brokenImage cannot be built, and slowImage waits for a builder for ever.
	brokenImage, slowImage = "example.com/broken", "example.com/slow"
)

// standIn is Daytona's API as its SDK describes it. It shares no type with the provider.
// A change of state takes a step each time that the sandbox is looked up.
type standIn struct {
	*standin.Cloud
	quirks

	mu        sync.Mutex
	sandboxes map[string]*fakeSandbox // by machine
}

// quirks set a server apart from the usual one.
type quirks struct {
	// lifespan is the organization's limit.
	lifespan time.Duration
	// withoutTTL makes it a server from before those.
	withoutTTL    bool
	toolboxSuffix string
}

type fakeSandbox struct {
	*standin.Machine
	asked      fakeCreate
	sdkVersion string

	mu       sync.Mutex
	states   []string // the present one, and those to come
	desired  string
	sessions map[string]*fakeSession
}

type fakeCreate struct {
	Name, Snapshot, Target               string
	BuildInfo                            struct{ DockerfileContent string }
	Labels                               map[string]string
	CPU, Memory, Disk, TTLMinutes        int
	AutoStopInterval, AutoDeleteInterval *int
	Public, NetworkBlockAll              bool
	NetworkAllowList, DomainAllowList    string
}

type object = map[string]any //nolint:forbidigo // Answers are written as the JSON that they are.

type sandboxHandler func(http.ResponseWriter, *http.Request, *fakeSandbox)

func newStandIn(t *testing.T, q quirks) *standIn {
	s := &standIn{Cloud: standin.New(t, standin.Service{User: "daytona", Home: home, Refuse: refuse}), quirks: q, sandboxes: map[string]*fakeSandbox{}}
	s.route(standin.Create, "POST /api/sandbox", s.create)
	s.route(standin.List, "GET /api/sandbox", s.list)
	s.control(standin.Find, "GET", "", s.find)
	s.control(standin.Extend, "POST", "/ttl/{minutes}", s.setTTL)
	s.control(standin.Delete, "DELETE", "", s.change([]string{"started", "stopped", "pending_build", "build_failed"}, "destroying", "destroyed"))
	s.control(standin.Other, "POST", "/stop", s.change([]string{"started"}, "stopping", "stopped"))
	s.control(standin.Other, "POST", "/start", s.change([]string{"stopped"}, "starting", "started"))
	s.control(standin.Other, "GET", "/ports/{port}/preview-url", preview)
	s.toolboxRoutes()
	return s
}

func refuse(w http.ResponseWriter, status int, message string) {
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After-sandbox-create", fmt.Sprint(standin.RetryAfter.Seconds()))
	}
	standin.Reply(w, status, object{"statusCode": status, "message": message, "error": http.StatusText(status)})
}

func (s *standIn) route(op standin.Op, pattern string, handler http.HandlerFunc) {
	s.Handle(op, pattern, func(w http.ResponseWriter, r *http.Request) {
		given := r.Header.Get("Authorization")
		if given != "Bearer "+testKey && (given != "Bearer "+testJWT || r.Header.Get("X-Daytona-Organization-ID") != testOrganization) {
			refuse(w, http.StatusUnauthorized, "Invalid credentials: "+given) // A service may repeat a key that it rejects.
			return
		}
		handler(w, r)
	})
}

func (s *standIn) control(op standin.Op, method, path string, handler sandboxHandler) {
	s.route(op, method+" /api/sandbox/{sandbox}"+path, s.withSandbox(handler))
}

func (s *standIn) withSandbox(handler sandboxHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, b := range s.all() {
			if key := r.PathValue("sandbox"); b.ID == key || b.asked.Name == key {
				handler(w, r, b)
				return
			}
		}
		refuse(w, http.StatusNotFound, "Sandbox not found")
	}
}

// all leaves out those whose TTL has destroyed them.
func (s *standIn) all() (all []*fakeSandbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.Machines() {
		if b := s.sandboxes[m.ID]; b != nil && !m.Stopped() {
			all = append(all, b)
		}
	}
	return all
}

// create lets a name be used twice, since what Daytona does then is not known.
func (s *standIn) create(w http.ResponseWriter, r *http.Request) {
	asked, ok := standin.Body[fakeCreate](s.Cloud, w, r)
	if s.withoutTTL {
		asked.TTLMinutes = 0
	}
	dockerfile, ttl := asked.BuildInfo.DockerfileContent, time.Duration(asked.TTLMinutes)*time.Minute
	switch {
	case !ok:
	case dockerfile == "" && asked.CPU+asked.Memory+asked.Disk > 0:
		refuse(w, http.StatusBadRequest, "Cannot specify Sandbox resources when using a snapshot")
	case asked.CPU > 4, asked.Memory > 8, asked.Disk > 10, strings.Count(asked.NetworkAllowList, ",") >= 5, s.lifespan > 0 && ttl > s.lifespan:
		refuse(w, http.StatusBadRequest, "The request exceeds the organization's limits")
	case asked.NetworkBlockAll && asked.NetworkAllowList+asked.DomainAllowList != "":
		refuse(w, http.StatusBadRequest, "networkBlockAll cannot be combined with an allow list")
	default:
		m, err := s.Boot(asked.Labels, ttl)
		if err != nil {
			refuse(w, http.StatusInternalServerError, err.Error())
			return
		}
		asked.Name = cmp.Or(asked.Name, m.ID)
		b := &fakeSandbox{
			Machine: m, asked: asked, sdkVersion: r.Header.Get("X-Daytona-SDK-Version"),
			states: waysUp(dockerfile), desired: "started", sessions: map[string]*fakeSession{},
		}
		s.mu.Lock()
		s.sandboxes[m.ID] = b
		s.mu.Unlock()
		standin.Reply(w, http.StatusOK, s.record(b))
	}
}

func waysUp(dockerfile string) []string {
	switch dockerfile {
	case "":
		return []string{"creating", "started"}
	case "FROM " + brokenImage + "\n":
		return []string{"pending_build", "building_snapshot", "build_failed"}
	case "FROM " + slowImage + "\n":
		return []string{"pending_build"}
	}
	return []string{"pending_build", "building_snapshot", "started"}
}

func (s *standIn) find(w http.ResponseWriter, _ *http.Request, b *fakeSandbox) {
	if b.step() == "destroyed" {
		b.Delete()
		refuse(w, http.StatusNotFound, "Sandbox not found")
		return
	}
	standin.Reply(w, http.StatusOK, s.record(b))
}

func (b *fakeSandbox) step() (state string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.states) > 1 {
		b.states = b.states[1:]
	}
	if b.states[0] == "stopped" {
		clear(b.sessions)
		for _, p := range b.Processes() {
			p.Kill()
		}
	}
	return b.states[0]
}

func (b *fakeSandbox) state() (state, desired string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.states[0], b.desired
}

// begin leaves the state as it is for the moment, as Daytona's answer does.
func (b *fakeSandbox) begin(from []string, through, to string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.states) > 1 || !slices.Contains(from, b.states[0]) {
		return false
	}
	b.states, b.desired = append(b.states, through, to), to
	return true
}

func (s *standIn) change(from []string, through, to string) sandboxHandler {
	return func(w http.ResponseWriter, _ *http.Request, b *fakeSandbox) {
		if !b.begin(from, through, to) {
			refuse(w, http.StatusConflict, "Sandbox state change in progress")
			return
		}
		standin.Reply(w, http.StatusOK, s.record(b))
	}
}

func (s *standIn) list(w http.ResponseWriter, r *http.Request) {
	var labels map[string]string
	if err := json.Unmarshal([]byte(cmp.Or(r.URL.Query().Get("labels"), "{}")), &labels); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	records := []object{}
	for _, b := range s.all() {
		matches := true
		for name, value := range labels {
			matches = matches && b.Labels[name] == value
		}
		if record := s.record(b); matches {
			delete(record, "env")
			records = append(records, record)
		}
	}
	page, next := standin.Page(records, r.URL.Query().Get("cursor"))
	answer := object{"items": page, "nextCursor": nil}
	if next != "" {
		answer["nextCursor"] = next
	}
	standin.Reply(w, http.StatusOK, answer)
}

func (s *standIn) setTTL(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	count, err := strconv.ParseUint(r.PathValue("minutes"), 10, 31)
	end := time.Now().Add(time.Duration(count) * time.Minute)
	switch {
	case s.withoutTTL:
		refuse(w, http.StatusNotFound, "Cannot POST "+r.URL.Path)
	case err != nil, s.lifespan > 0 && (count == 0 || end.Sub(b.CreatedAt()) > s.lifespan):
		refuse(w, http.StatusBadRequest, "The TTL exceeds the maximum sandbox lifespan")
	case count == 0:
		b.SetEnd(time.Time{})
	default:
		b.SetEnd(end)
	}
}

func preview(w http.ResponseWriter, r *http.Request, b *fakeSandbox) {
	port, _ := strconv.Atoi(r.PathValue("port"))
	header, token := "X-Daytona-Preview-Token", "token-"+b.ID
	if b.asked.Public {
		header = ""
	}
	standin.Reply(w, http.StatusOK, object{"sandboxId": b.ID, "url": strings.TrimSuffix(b.Publish(port, header, token), "/"), "token": token})
}

func (s *standIn) record(b *fakeSandbox) object {
	const layout = "2006-01-02T15:04:05.000Z"
	a := b.asked
	record := object{
		"id": b.ID, "organizationId": testOrganization, "name": a.Name, "user": "daytona", "env": object{}, "labels": b.Labels,
		"public": a.Public, "networkBlockAll": a.NetworkBlockAll, "kvm": false, "target": cmp.Or(a.Target, "us"),
		"cpu": cmp.Or(a.CPU, 1), "gpu": 0, "memory": cmp.Or(a.Memory, 1), "disk": cmp.Or(a.Disk, 3), "toolboxProxyUrl": s.URL + "/toolbox" + s.toolboxSuffix,
		"autoStopInterval": *cmp.Or(a.AutoStopInterval, new(15)), "autoDeleteInterval": *cmp.Or(a.AutoDeleteInterval, new(-1)),
		"createdAt": b.CreatedAt().UTC().Format(layout),
	}
	if record["state"], record["desiredState"] = b.state(); record["state"] == "build_failed" {
		record["errorReason"] = "pull access denied for " + brokenImage
	}
	if end := b.EndsAt(); !end.IsZero() {
		record["autoDestroyAt"] = end.UTC().Format(layout)
	}
	return record
}
