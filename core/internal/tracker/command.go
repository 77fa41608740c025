package tracker

import (
	"context"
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
}

func (c commands) list(ctx context.Context) ([]item, error) {
	output, err := c.shell(ctx, c.lister)
	if err != nil {
		return nil, err
	}
	tasks, err := decodeList[commandTask](output)
	if err != nil {
		return nil, fmt.Errorf(`tracker.list must print JSON such as [{"id": "A-1", "title": "…", "body": "…"}]: %w`, err)
	}
	items := make([]item, len(tasks))
	for i, task := range tasks {
		items[i] = item{ID: string(task.ID), Title: task.Title, Body: task.Body, URL: task.URL, closed: task.Closed}
		for _, id := range task.DependsOn {
			items[i].DependsOn = append(items[i].DependsOn, string(id))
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
