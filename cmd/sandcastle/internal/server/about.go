package server

import (
	_ "embed" // for the document
	"net/http"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/core"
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

// Profile is what a client needs to choose one. It has no option's value, which may be a secret.
type Profile struct {
	Name        string           `json:"name"`
	Agent       string           `json:"agent,omitempty"`
	Sandbox     string           `json:"sandbox,omitempty"`
	NetworkMode core.NetworkMode `json:"networkMode,omitempty"`
	Strategy    core.Strategy    `json:"strategy"`
	HasCheck    bool             `json:"hasCheck"`
	HasPrompt   bool             `json:"hasPrompt"`
}

func (s *Server) profiles(w http.ResponseWriter, _ *http.Request) error {
	profiles, err := Profiles(s.Config)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string][]Profile{"profiles": profiles})
}

// Profiles start with the config itself, which has no name.
func Profiles(config *core.Config) (profiles []Profile, _ error) {
	for _, name := range append([]string{""}, config.Profiles()...) {
		o, err := config.Options(name)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, Profile{
			Name: name, Agent: o.Agent.Name, Sandbox: o.Sandbox.Name, NetworkMode: o.NetworkMode,
			Strategy: strategyOf(o), HasCheck: o.Check != "", HasPrompt: o.Prompt != "" || o.PromptFile != "",
		})
	}
	return profiles, nil
}

// strategyOf is core's choice, but never leaves it to the sandbox, which may work in the user's own folder.
func strategyOf(o core.RunOptions) core.Strategy {
	switch {
	case o.Strategy != "":
		return o.Strategy
	case o.Branch == "" && (o.Check != "" || o.Resolve || o.Into != ""):
		return core.StrategyMergeToHead
	}
	return core.StrategyBranch
}
