package builtinagent

import (
	"cmp"
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func TestEveryOptionCanBeGivenInGo(t *testing.T) {
	rule := agents.Rule{Tool: "bash", Command: "ls"}
	spec := agents.Builtin(
		agents.Model("m"), agents.BaseURL("http://localhost:1"), agents.Protocol("openai"), agents.Effort("low"),
		agents.ContextWindow(8000), agents.MaxOutputTokens(100), agents.ModelRetries(0), agents.ModelTimeout(90*time.Second),
		agents.Instructions("Be brief."), agents.MaxSteps(1), agents.MaxSubagents(1), agents.OnlyTools(), agents.Disable("tasks"),
		agents.Allow(rule), agents.Ask(rule), agents.Deny(rule), agents.DefaultPermission("deny"))
	text, err := json.Marshal(spec.Options)
	var config sdk.Config[Options]
	if err := cmp.Or(err, json.Unmarshal(text, &config.Options)); err != nil {
		t.Fatal(err)
	}
	for field, value := range reflect.ValueOf(config.Options).Fields() {
		if value.IsZero() {
			t.Errorf("nothing sets %s", field.Name)
		}
	}
	if _, err := validate(config); err != nil {
		t.Error(err)
	}
}
