package tracker

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/hosthook"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// beads is the open issues that bd knows.
type beads struct {
	host
	label string
}

type bead struct {
	ID, Title, Status          string
	Description, Design, Notes string
	Acceptance                 string `json:"acceptance_criteria"`
	Type                       string `json:"issue_type"`
	Labels                     []string
	Dependencies               []struct {
		On   string `json:"depends_on_id"`
		Type string
	}
}

func (b beads) list(ctx context.Context) ([]item, error) {
	all, err := b.query(ctx, "list")
	if err != nil {
		return nil, err
	}
	unblocked, err := b.query(ctx, "ready")
	if err != nil {
		return nil, err
	}
	ready := map[string]bool{}
	for _, one := range unblocked {
		ready[one.ID] = true
	}
	unclosed := map[string]bool{}
	for _, one := range all {
		unclosed[one.ID] = one.Status != "closed"
	}
	var items []item
	for _, one := range all {
		if one.Status != "open" || one.Type == "epic" || b.label != "" && !slices.Contains(one.Labels, b.label) {
			continue
		}
		it := item{ID: one.ID, Title: one.Title, Body: one.body()}
		for _, dependency := range one.Dependencies {
			if dependency.Type == "blocks" && unclosed[dependency.On] {
				it.DependsOn = append(it.DependsOn, dependency.On)
			}
		}
		if len(it.DependsOn) == 0 && !ready[one.ID] {
			it.problem = "`bd ready` leaves it out: it is deferred, or waits for a gate or for its parent"
		}
		items = append(items, it)
	}
	return items, nil
}

func (b beads) query(ctx context.Context, verb string) ([]bead, error) {
	output, err := b.bd(ctx, verb, "--limit", "0")
	if err != nil {
		return nil, err
	}
	found, err := decodeList[bead](output)
	if err != nil {
		return nil, fmt.Errorf("reading `bd %s`: %w", verb, err)
	}
	if slices.ContainsFunc(found, func(one bead) bool { return one.ID == "" }) {
		return nil, fmt.Errorf("`bd %s` prints a form of JSON that this Sandcastle does not know: upgrade Sandcastle", verb)
	}
	return found, nil
}

func (b beads) bd(ctx context.Context, verb string, args ...string) ([]byte, error) {
	return b.tool(ctx, "bd", slices.Concat([]string{verb, "--json"}, args)...)
}

func (b bead) body() string {
	body := b.Description
	for _, section := range [][2]string{{"Design", b.Design}, {"Acceptance criteria", b.Acceptance}, {"Notes", b.Notes}} {
		if section[1] != "" {
			body += "\n\n## " + section[0] + "\n\n" + section[1]
		}
	}
	return strings.TrimSpace(body)
}

func (beads) outside(context.Context, string) (string, error) {
	return "is neither closed nor among these tasks", nil
}

func (b beads) close(ctx context.Context, task Task, commit string) error {
	output, err := b.bd(ctx, "close", "--reason", farewell(commit), "--", task.ID)
	if err != nil {
		return err
	}
	// Older versions exit with 0 when they decline.
	if closed, _ := decodeList[bead](output); len(closed) == 0 {
		return errors.New("`bd close` left it open: run that by hand to see why")
	}
	return nil
}

// BeadsFiles returns a fingerprint of what bd, started in dir, would run or put in
// its environment from the checkout. It is empty if there is nothing.
func BeadsFiles(dir string) string {
	for !files.Exists(filepath.Join(dir, ".beads")) && !files.Exists(filepath.Join(dir, ".git")) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return hosthook.Scripts(dir, ".beads/.env; .beads/hooks/on_create; .beads/hooks/on_update; .beads/hooks/on_close")
}
