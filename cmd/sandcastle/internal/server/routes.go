package server

import "net/http"

// route is one thing that the server answers. Each is in openapi.yaml too.
type route struct {
	// pattern is as for [http.ServeMux], with a method.
	pattern string
	// An error from handle becomes the answer, unless that has been begun.
	handle func(http.ResponseWriter, *http.Request) error
	traits trait
}

type trait int

const (
	// public needs no token.
	public trait = 1 << iota
	// page is refused with the sign-in page, for want of a token.
	page
	// inRepository uses the Records.
	inRepository
	// endless has its context ended when the server has drained, and is waited for. The
	// handler of a WebSocket must last as long as that does.
	endless
)

func (r route) is(t trait) bool { return r.traits&t != 0 }

// routes is the only way to a handler.
func (s *Server) routes() []route {
	return []route{
		{"GET /health", health, public},
		{"GET /{$}", signedIn, page},
		{"GET /dashboard.js", dashboardScript, 0},
		{"GET /bridge", s.serveBridge, endless},
		{"GET /v1/openapi.yaml", openAPI, 0},
		{"GET /v1/server", s.describe, 0},
		{"GET /v1/profiles", s.profiles, 0},
		{"POST /run", s.solve, 0},
		{"GET /v1/runs", s.listRuns, inRepository},
		{"POST /v1/runs", s.startRun, inRepository},
		{"GET /v1/runs/{id}", s.getRun, inRepository},
		{"GET /v1/runs/{id}/events", s.followRun, inRepository | endless},
		{"GET /v1/runs/{id}/diff", s.getDiff, inRepository},
		{"GET /v1/runs/{id}/patch", s.getPatch, inRepository},
		{"POST /v1/runs/{id}/stop", s.stopRun, inRepository},
		{"POST /v1/runs/{id}/resume", s.resumeRun, inRepository},
		{"POST /v1/runs/{id}/merge", s.mergeRun, inRepository},
		{"POST /v1/runs/{id}/discard", s.discardRun, inRepository},
		{"GET /v1/changes", s.followRuns, inRepository | endless},
		{"GET /v1/tasks", s.listTasks, inRepository},
		{"POST /v1/tasks/{id}/retry", s.retryTask, inRepository},
		{"POST /v1/works/{id}/stop", s.stopWork, inRepository},
		{"GET /v1/reports/{id}", s.getReport, inRepository},
	}
}
