package sdk

import (
	"context"
	"fmt"
	"strings"
	"testing"
)

func TestWhatCannotBeServedIsRefused(t *testing.T) {
	run := func(context.Context, Config[struct{}], *Iteration) error { return nil }
	agent := AgentProvider[struct{}]{Name: "acme", Run: run}
	for want, served := range map[string][]Provider{
		"are named acme":  {agent, agent},
		"needs Run":       {agent, AgentProvider[struct{}]{Name: "idle"}},
		"needs a Name":    {AgentProvider[struct{}]{Run: run}},
		"needs Isolation": {SandboxProvider[struct{}]{Name: "acme"}},
	} {
		if _, err := bindAll(served); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
