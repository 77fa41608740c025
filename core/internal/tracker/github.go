package tracker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/internal/lazy"
)

// searchCap is all that GitHub's search, which gh uses for a label, ever returns.
const searchCap = 1000

// github is the open issues that have a label.
type github struct {
	host
	label string
}

type issue struct {
	Number                  int
	Title, Body, URL, State string
	Labels                  []label
}

type label struct{ Name string }

func (i issue) closed() bool { return i.State != "" && !strings.EqualFold(i.State, "open") }

func (g github) list(ctx context.Context) ([]item, error) {
	issues, err := g.issues(ctx, searchCap, "--label", csvField(g.label))
	if len(issues) >= searchCap {
		issues, err = g.issues(ctx, maxTasks+1)
		issues = slices.DeleteFunc(issues, func(i issue) bool {
			return !slices.ContainsFunc(i.Labels, func(l label) bool { return strings.EqualFold(l.Name, g.label) })
		})
	}
	// The search lags, and finds issues that have just been closed.
	issues = slices.DeleteFunc(issues, issue.closed)
	slices.SortFunc(issues, func(a, b issue) int { return cmp.Compare(a.Number, b.Number) })
	// An issue that is filed between two pages pushes another onto both.
	issues = slices.CompactFunc(issues, func(a, b issue) bool { return a.Number == b.Number })

	items := make([]item, len(issues))
	for n, i := range issues {
		items[n] = item{ID: strconv.Itoa(i.Number), Title: i.Title, Body: i.Body, URL: i.URL, DependsOn: mentionedDependencies(i.Body)}
	}
	return items, err
}

func (g github) issues(ctx context.Context, limit int, filter ...string) ([]issue, error) {
	args := []string{"issue", "list", "--state", "open", "--limit", strconv.Itoa(limit), "--json", "number,title,body,url,state,labels"}
	output, err := g.tool(ctx, "gh", append(args, filter...)...)
	if err != nil {
		return nil, err
	}
	issues, err := decodeList[issue](output)
	if err != nil {
		return nil, fmt.Errorf("reading the issues from gh: %w", err)
	}
	return issues, nil
}

// GH runs gh as the tracker github does, and returns what it prints.
func GH(ctx context.Context, p project.Project, args ...string) ([]byte, error) {
	return host{dir: p.Base()}.tool(ctx, "gh", args...)
}

// csvField protects a label from gh, which splits the flag at commas.
func csvField(text string) string {
	if !strings.ContainsAny(text, `,"`) {
		return text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}

var dependencyLine = lazy.Regexp(`(?im)^[ \t*_+-]*(?:depends[ _-]on|blocked[ _-]by)[ \t*_:]*((?:#\d+\b(?:[ \t,&]|and)*)+)`)

// mentionedDependencies reads lines such as "Depends on #3 and #4".
func mentionedDependencies(body string) []string {
	var ids []string
	for _, line := range dependencyLine().FindAllStringSubmatch(body, -1) {
		ids = append(ids, digits().FindAllString(line[1], -1)...)
	}
	return ids
}

func (g github) outside(ctx context.Context, id string) (string, error) {
	output, err := g.tool(ctx, "gh", "issue", "view", id, "--json", "state")
	if err != nil {
		if strings.Contains(err.Error(), "Could not resolve to an") {
			return "does not exist", nil
		}
		return "", err
	}
	var found issue
	if err := json.Unmarshal(output, &found); err != nil || found.closed() {
		return "", err
	}
	return fmt.Sprintf("is open, without the label %q", g.label), nil
}

func (g github) close(ctx context.Context, task Task, commit string) error {
	_, err := g.tool(ctx, "gh", "issue", "close", task.ID, "--comment", farewell(commit))
	return err
}

func farewell(commit string) string {
	if commit == "" {
		return "Closed by Sandcastle: no change was needed."
	}
	return "Done by Sandcastle in " + commit + "."
}
