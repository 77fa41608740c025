package server

import (
	"net/http"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/dashboard"
)

func dashboardScript(w http.ResponseWriter, _ *http.Request) error {
	script, err := dashboard.Script()
	if err == nil {
		write(w, http.StatusOK, "text/javascript; charset=utf-8", script)
	}
	return err
}
