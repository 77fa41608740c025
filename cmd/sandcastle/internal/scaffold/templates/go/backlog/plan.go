package backlog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/core"
)

// DoAll is Do for several tasks, with at most limit of them at once.
func (b *Backlog) DoAll(ctx context.Context, tasks []core.Task, limit int, work Work) {
	var working sync.WaitGroup
	places := make(chan struct{}, limit)
	for _, task := range tasks {
		places <- struct{}{}
		working.Go(func() {
			b.Do(ctx, task, work)
			<-places
		})
	}
	working.Wait()
}

// Plan asks an agent which tasks can be done side by side. If it names none, all are given up.
func (b *Backlog) Plan(ctx context.Context, ready []core.Task) []core.Task {
	ids, err := b.askPlanner(ctx, ready)
	chosen := slices.DeleteFunc(slices.Clone(ready), func(t core.Task) bool { return !slices.Contains(ids, t.ID) })
	if len(chosen) == 0 {
		for _, task := range ready {
			b.fail(task, cmp.Or(err, errors.New("the planner chose none of the tasks that are ready")))
		}
	}
	return chosen
}

func (b *Backlog) askPlanner(ctx context.Context, ready []core.Task) ([]string, error) {
	var tasks strings.Builder
	for _, t := range ready {
		if err := json.NewEncoder(&tasks).Encode(map[string]string{"id": t.ID, "title": t.Title, "body": t.Body}); err != nil {
			return nil, err
		}
	}
	var plan struct {
		IDs []string `json:"ids"`
	}
	options := b.options
	options.PromptFile = "plan.md"
	options.Args = map[string]string{"TASKS": tasks.String(), "FAILED": strings.Join(slices.Sorted(maps.Keys(b.failed)), "\n")}
	options.Strategy, options.Protected = core.StrategyMergeToHead, []string{"*"} // Nothing that a planner commits is merged.
	options.MaxIterations, options.OutputTag, options.Output, options.OutputRetries = 1, "plan", core.Into(&plan), 2
	_, err := core.Run(ctx, options)
	return plan.IDs, err
}
