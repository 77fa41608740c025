package builtinagent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	yes, no, always = "yes", "no", "always"

	maxShownCommand   = 60 << 10
	maxShownArguments = 2000
)

// granted has what the user has always allowed. It outlives a Run, which is one line of a
// chat, and is not kept with the session, which the sandbox could change.
var granted sync.Map

type grant struct{ session, tool, command, reason string }

// user is the person in a chat.
type user struct {
	ask func(context.Context, sdk.Question) (string, error)
}

func (u user) approve(ctx context.Context, a builtin.Approval) (bool, error) {
	key := grant{a.Session, a.Tool, a.Command, a.Reason}
	if _, ok := granted.Load(key); ok {
		return true, nil
	}
	if len(a.Command) > maxShownCommand {
		return false, nil // Nobody can agree to what they cannot be shown.
	}
	answer, err := u.ask(ctx, sdk.Question{Text: describe(a), Choices: []string{yes, no, always}})
	if errors.Is(err, sdk.ErrNoAnswer) {
		return false, nil
	}
	if answer == always {
		granted.Store(key, true)
	}
	return answer == yes || answer == always, err
}

func describe(a builtin.Approval) string {
	place := strings.Join(a.Paths, " ")
	switch {
	case a.Command != "" && place != "":
		return fmt.Sprintf("%s\nRun this in %.200s?", a.Command, place)
	case a.Command != "":
		return a.Command + "\nRun this?"
	}
	var arguments bytes.Buffer
	_ = json.Indent(&arguments, a.Arguments, "", "  ") // They are known to be JSON.
	shown := arguments.String()
	if len(shown) > maxShownArguments {
		shown = fmt.Sprintf("%s… and %d more bytes", shown[:maxShownArguments], len(shown)-maxShownArguments)
	}
	return fmt.Sprintf("%s\nAllow %.300s?", shown, strings.TrimSpace(a.Tool+" "+place))
}

func (u user) answer(ctx context.Context, question string, choices []string) (string, error) {
	// The model's choices are suggestions, and the host would take no other answer.
	for _, choice := range choices {
		question += "\n- " + choice
	}
	return u.ask(ctx, sdk.Question{Text: question})
}
