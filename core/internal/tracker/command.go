package tracker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// commands is the user's own pair of shell commands.
type commands struct {
	host
	lister, closer string
}

type commandTask struct {
	ID        jsonID   `json:"id"`
	Title     string   `json:"title"`
	Body      string   `json:"body"`
	URL       string   `json:"url"`
	DependsOn []jsonID `json:"depends_on"`
	Closed    bool     `json:"closed"`
	// To ignore these would start an agent with no instructions, or too early.
	Description    *json.RawMessage `json:"description"`
	OtherDependsOn *json.RawMessage `json:"dependsOn"`
}

func (c commands) list(ctx context.Context) ([]item, error) {
	output, err := c.shell(ctx, c.lister)
	if err != nil {
		return nil, err
	}
	// In a pipe, the shell hides the failure of any program but the last.
	if len(bytes.TrimSpace(output)) == 0 {
		return nil, errors.New("tracker.list printed nothing: run it by hand to see why, or have it print [] when there are no tasks")
	}
	tasks, err := decodeList[commandTask](output)
	if err != nil {
		return nil, fmt.Errorf(`tracker.list must print JSON such as [{"id": "A-1", "title": "…", "body": "…"}]: %w`, err)
	}
	items := make([]item, len(tasks))
	for i, task := range tasks {
		if task.Body == "" && task.Description != nil || task.DependsOn == nil && task.OtherDependsOn != nil {
			return nil, fmt.Errorf(`tracker.list: task %d: write "description" as "body", and "dependsOn" as "depends_on"`, i+1)
		}
		items[i] = item{ID: string(task.ID), Title: cmp.Or(task.Title, string(task.ID)), Body: task.Body, URL: task.URL, closed: task.Closed}
		for _, id := range task.DependsOn {
			if id != "" {
				items[i].DependsOn = append(items[i].DependsOn, string(id))
			}
		}
	}
	return items, nil
}

func (commands) outside(context.Context, string) (string, error) {
	return "tracker.list does not print", nil
}

func (c commands) close(ctx context.Context, task Task, commit string) error {
	if c.closer == "" {
		return nil
	}
	_, err := c.shell(ctx, c.closer, "SANDCASTLE_TASK_ID="+task.ID, "SANDCASTLE_TASK_COMMIT="+commit)
	return err
}
