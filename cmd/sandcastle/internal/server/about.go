package server

import (
	_ "embed" // for the document
	"net/http"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/clientrules"
	"github.com/sandcastle-go/sandcastle/internal/version"
)

//go:embed openapi.yaml
var document []byte

func openAPI(w http.ResponseWriter, _ *http.Request) error {
	write(w, http.StatusOK, "application/yaml", document)
	return nil
}

func health(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

type description struct {
	Version    string `json:"version"`
	Repository string `json:"repository,omitempty"`
	Jobs       int    `json:"jobs"`
}

func (s *Server) describe(w http.ResponseWriter, _ *http.Request) error {
	about := description{Version: version.Sandcastle(), Jobs: s.Jobs}
	if s.Records != nil {
		about.Repository = filepath.Base(filepath.Dir(s.Config.Folder()))
	}
	return writeJSON(w, http.StatusOK, about)
}

func (s *Server) profiles(w http.ResponseWriter, _ *http.Request) error {
	profiles, err := clientrules.Profiles(s.Config)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string][]clientrules.Profile{"profiles": profiles})
}
