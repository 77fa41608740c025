package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Container is one that the service knows.
type Container struct {
	Configuration struct {
		ID           string
		Labels       map[string]string
		CreationDate time.Time
	}
	Status struct{ State string }
}

// List returns every container of the user's, since the program has no filter.
func (p *Program) List(ctx context.Context) ([]Container, error) {
	answer, err := p.ask(ctx, "list", "--all", "--format", "json")
	if err != nil {
		return nil, err
	}
	var all []Container
	if err := json.Unmarshal(answer, &all); err != nil {
		return nil, p.unreadable("list", err)
	}
	return all, nil
}

// Delete kills a container and returns when it is gone. The service refuses while
// one is stopping, and may be removing it by itself.
func (p *Program) Delete(ctx context.Context, name string) error {
	for pause := 20 * time.Millisecond; ; pause *= 2 {
		_, refusal := p.ask(ctx, "delete", "--force", name)
		if refusal == nil || strings.Contains(refusal.Error(), "with ID "+name+" not found") {
			return nil
		}
		left, err := p.List(ctx)
		if err != nil || !slices.ContainsFunc(left, func(c Container) bool { return c.Configuration.ID == name }) {
			return err
		}
		if pause > 10*time.Second {
			return fmt.Errorf("%w; remove it with `container delete --force %s`", refusal, name)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
