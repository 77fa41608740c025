package server

import (
	"context"
	"net/http"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/report"
)

func (s *Server) listTasks(w http.ResponseWriter, r *http.Request) error {
	options, err := s.Config.TaskOptions(r.URL.Query().Get("profile"))
	if err != nil {
		return err
	}
	options.DryRun, options.Trust = true, s.Trust.Holds(r.Context()) // A GET closes no task.
	tasks, err := core.Tasks(r.Context(), options)
	return answerWith(map[string][]core.Task{"tasks": append([]core.Task{}, tasks...)}, err)(w)
}

type retryRequest struct {
	Note string `json:"note"`
}

func (s *Server) retryTask(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[retryRequest](r)
	if err != nil {
		return err
	}
	task := r.PathValue("id")
	id, err := launch(s, r, request, func(ctx context.Context, began func(string)) error {
		options, err := s.RetryOptions(ctx, task)
		if err != nil {
			return err
		}
		options.Note, options.Run.Trust = request.Note, s.Trust.Holds(ctx)
		options.OnStart = func(work core.WorkResult) { began(work.WorkID) }
		_, err = core.Work(ctx, options)
		return err
	})
	if err != nil {
		return err
	}
	read, err := report.Read(r.Context(), report.Options{Dir: s.Dir, WorkID: id})
	if err != nil {
		return err
	}
	w.Header().Set("Location", "/v1/reports/"+id)
	return writeJSON(w, http.StatusAccepted, read)
}

func (s *Server) stopWork(w http.ResponseWriter, r *http.Request) error {
	if _, err := readJSON[struct{}](r); err != nil {
		return err
	}
	work, err := core.StopWork(r.Context(), s.Dir, workID(r))
	if err != nil {
		return err
	}
	return answerWith(report.Read(r.Context(), report.Options{Dir: s.Dir, WorkID: work.WorkID}))(w)
}

func (s *Server) getReport(w http.ResponseWriter, r *http.Request) (err error) {
	options := report.Options{Dir: s.Dir, WorkID: workID(r)}
	if options.Diffs, err = boolParameter(r, "diffs", false); err != nil {
		return err
	}
	return answerWith(report.Read(r.Context(), options))(w)
}

// workID is empty for the latest, as core has it.
func workID(r *http.Request) string {
	if id := r.PathValue("id"); id != "latest" {
		return id
	}
	return ""
}
