package destination

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/tracker"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// GitHub takes a title of 256 characters, and a body of 65,536.
const maxTitle, maxQuoted = 200, 16 << 10

func (p *pullRequests) gh(ctx context.Context, args ...string) ([]byte, error) {
	ctx, watch := silence.Start(ctx)
	defer watch.Stop()
	output, err := tracker.GH(ctx, p.project, args...)
	return bytes.TrimSpace(output), err
}

func (p *pullRequests) checkGH(ctx context.Context) error {
	_, err := p.gh(ctx, "pr", "list", "--limit", "1", "--json", "url")
	if err != nil && ctx.Err() == nil {
		return refusal.Errorf("--pr needs gh, logged in to this repository's host: %w", err)
	}
	return err
}

// lookUp finds a branch's pull request: the open one, or else the newest.
func (p *pullRequests) lookUp(ctx context.Context, branch string) (Delivery, error) {
	output, err := p.gh(ctx, "pr", "list", "--head", branch, "--state", "all", "--json", "url,state,isCrossRepository")
	if err != nil || len(output) == 0 {
		return Delivery{}, err
	}
	var found []struct {
		URL, State        string
		IsCrossRepository bool
	}
	if err := json.Unmarshal(output, &found); err != nil {
		return Delivery{}, fmt.Errorf("reading the pull requests from gh: %w", err)
	}
	var delivery Delivery
	for _, pr := range found {
		// Anybody's fork can have a branch of that name.
		if open := pr.State != "CLOSED" && pr.State != "MERGED"; !pr.IsCrossRepository && (open || delivery.PullRequest == "") {
			delivery = Delivery{PullRequest: pr.URL, Pending: open, Declined: pr.State == "CLOSED"}
		}
	}
	return delivery, nil
}

// propose stacks a pull request on the one that it needs, if there is only one.
func (p *pullRequests) propose(ctx context.Context, task Task, needed []proposal) (Delivery, error) {
	base := p.name
	if len(needed) == 1 {
		base = needed[0].branch
	}
	title := printable.Line(cmp.Or(strings.TrimSpace(task.Title), "Task "+task.ID), maxTitle)
	output, err := p.gh(ctx, "pr", "create", "--head", branchOf(task), "--base", base, "--title", title, "--body", describe(task, needed))
	if err != nil {
		return Delivery{}, fmt.Errorf("%s is pushed, but has no pull request: %w", branchOf(task), err)
	}
	return Delivery{PullRequest: string(output[bytes.LastIndexByte(output, '\n')+1:]), Pending: true}, nil
}

// describe quotes a task as code, where it can neither close an issue nor mention a person.
func describe(task Task, needed []proposal) string {
	body := "Closes " + task.URL
	if !task.Closes {
		text := strings.TrimSpace("Task " + task.ID + " " + task.URL + "\n\n" + task.Body)
		text = printable.String(strings.ToValidUTF8(text[:min(len(text), maxQuoted)], ""))
		body = "    " + strings.NewReplacer("\r\n", "\n    ", "\r", "\n    ", "\n", "\n    ").Replace(text)
	}
	for _, need := range needed {
		body += "\n\nIt builds on " + need.url + ", which is to be merged first."
	}
	return body + "\n\nAn agent wrote this, under Sandcastle. The merge commit names the agent and the check."
}
