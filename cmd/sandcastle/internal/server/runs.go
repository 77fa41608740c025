package server

import (
	"bufio"
	"cmp"
	"net/http"

	"github.com/sandcastle-go/sandcastle/core"
)

const usualPage, maxPage = 100, 10_000

type runList struct {
	Runs []core.RunRecord `json:"runs"`
	Next string           `json:"next,omitempty"`
}

func (s *Server) listRuns(w http.ResponseWriter, r *http.Request) error {
	open, openErr := boolParameter(r, "open", false)
	limit, err := countParameter(r, "limit", usualPage, maxPage)
	if err := cmp.Or(err, openErr); err != nil {
		return err
	}
	runs, err := s.Records.List(r.Context(), core.RunFilter{All: !open, Limit: limit + 1, Before: r.URL.Query().Get("before")})
	if err != nil {
		return err
	}
	page := runList{Runs: runs}
	if len(runs) > limit {
		page = runList{Runs: runs[:limit], Next: runs[limit-1].RunID}
	}
	return writeJSON(w, http.StatusOK, page)
}

func (s *Server) getRun(w http.ResponseWriter, r *http.Request) error {
	return answerWith(s.Records.Get(r.Context(), r.PathValue("id")))(w)
}

func (s *Server) stopRun(w http.ResponseWriter, r *http.Request) error {
	if _, err := readJSON[struct{}](r); err != nil {
		return err
	}
	return answerWith(s.Records.Stop(r.Context(), r.PathValue("id")))(w)
}

func (s *Server) discardRun(w http.ResponseWriter, r *http.Request) error {
	if _, err := readJSON[struct{}](r); err != nil {
		return err
	}
	return answerWith(s.Records.Discard(r.Context(), r.PathValue("id")))(w)
}

func (s *Server) getDiff(w http.ResponseWriter, r *http.Request) error {
	return answerWith(s.Records.Diff(r.Context(), r.PathValue("id"), nil))(w)
}

func (s *Server) getPatch(w http.ResponseWriter, r *http.Request) error {
	patch := bufio.NewWriterSize(plainText{w}, 64<<10)
	if _, err := s.Records.Diff(r.Context(), r.PathValue("id"), patch); err != nil {
		return err
	}
	w.Header().Set("Content-Type", plainTextType)
	return patch.Flush()
}

const plainTextType = "text/plain; charset=utf-8"

// plainText begins the answer only with its first byte, so that an error before that can be one.
type plainText struct{ http.ResponseWriter }

func (w plainText) Write(data []byte) (int, error) {
	w.Header().Set("Content-Type", plainTextType)
	return impatient(w).Write(data)
}
