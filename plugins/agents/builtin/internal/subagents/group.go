package subagents

import (
	"encoding/json"
	"slices"
	"strings"
)

// Status is how a subagent or a group ended. Only a group can be partial.
type Status string

const (
	completed Status = "completed"
	partial   Status = "partial"
	failed    Status = "failed"
	cancelled Status = "cancelled"
)

// Group is the subagents that one call started, in the order of its tasks.
type Group struct {
	Name    string    `json:"group"`
	Status  Status    `json:"status,omitempty"`
	Results []Outcome `json:"results"`
}

// Outcome is what came of one task.
type Outcome struct {
	// ID is empty until the subagent has begun.
	ID     string `json:"id,omitempty"`
	Agent  string `json:"agent"`
	Status Status `json:"status"`
	Output string `json:"output,omitempty"`
	Error  string `json:"error,omitempty"`
}

// outline leaves out the words, which the subagents' own sessions have.
func (g Group) outline() Group {
	g.Results = slices.Clone(g.Results)
	for i := range g.Results {
		g.Results[i].Output, g.Results[i].Error = "", ""
	}
	return g
}

// report is JSON, so that no subagent's words can pass for the user's.
func (g Group) report(preface string) string {
	count := map[Status]int{}
	for _, result := range g.Results {
		count[result.Status]++
	}
	switch {
	case count[cancelled] > 0:
		g.Status = cancelled
	case count[failed] == 0:
		g.Status = completed
	case count[completed] == 0:
		g.Status = failed
	default:
		g.Status = partial
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(g) // It has only text.
	return preface + "\n" + strings.TrimSpace(text.String())
}
