package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"
	"time"
)

// handler puts the guard before every route, and before the news that there is none.
func (s *Server) handler() http.Handler {
	mux, byPattern := http.NewServeMux(), map[string]route{}
	for _, route := range s.routes() {
		byPattern[route.pattern] = route
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := s.follow(route, w, r); err != nil {
				s.fail(w, r, err)
			}
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer s.reportPanic()
		// This is for what is still in the buffers.
		defer func() { _ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(stallTimeout)) }()
		setSafeHeaders(w.Header())
		_, pattern := mux.Handler(r)
		route, known := byPattern[pattern]
		if err := s.guard.checkPlace(w.Header(), r); err != nil {
			turnAway(w, err)
			return
		}
		switch err := s.guard.checkToken(r); {
		case isPreflight(r):
			allowRequests(w)
		case err != nil && route.is(page):
			signInPage(w, http.StatusUnauthorized)
		case err != nil && !route.is(public):
			turnAway(w, err)
		case !known:
			s.fail(w, r, noRoute(mux, w.Header(), r))
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

func setSafeHeaders(h http.Header) {
	h.Set("Cache-Control", "no-store")
	h.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-Content-Type-Options", "nosniff")
}

// turnAway also takes the connection back, of which there are only so many.
func turnAway(w http.ResponseWriter, refusal *statusError) {
	w.Header().Set("Connection", "close")
	writeError(w, refusal.status, refusal)
}

func noRoute(mux *http.ServeMux, h http.Header, r *http.Request) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return errorf(http.StatusNotFound, "there is nothing at %.100q: see /v1/openapi.yaml", r.URL.Path)
	}
	h.Set("Allow", strings.Join(allowed, ", "))
	return errorf(http.StatusMethodNotAllowed, "%.100q takes only %s", r.URL.Path, strings.Join(allowed, " and "))
}

func (s *Server) follow(route route, w http.ResponseWriter, r *http.Request) error {
	if route.is(inRepository) && s.Records == nil {
		return errorf(http.StatusConflict, "this server is in no repository: start `sandcastle serve` in one")
	}
	if !route.is(public) {
		select {
		case s.requests <- struct{}{}:
			defer func() { <-s.requests }()
		default:
			return errorf(http.StatusTooManyRequests, "%d requests are being answered, which is the limit: try again, or close some streams", maxRequests)
		}
	}
	if route.is(endless) {
		s.streaming.RLock()
		defer s.streaming.RUnlock()
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.streams, cancel)()
		r = r.WithContext(ctx)
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	return route.handle(w, r)
}

func (s *Server) reportPanic() {
	if cause := recover(); cause != nil {
		if err, _ := cause.(error); !errors.Is(err, http.ErrAbortHandler) {
			s.Notify(fmt.Sprintf("a bug in Sandcastle: %v\n%s", cause, debug.Stack()))
		}
		panic(http.ErrAbortHandler)
	}
}
