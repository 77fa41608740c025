package builtinagent

import (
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

	maxShownCommand = 60 << 10
	maxShownText    = 4000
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
	return fmt.Sprintf("%s\nAllow %.300s?", change(a.Arguments), strings.TrimSpace(a.Tool+" "+place))
}

// change shows a file tool's arguments as the lines of a diff, and any others as they are.
func change(arguments json.RawMessage) string {
	var edit struct {
		Content    string `json:"content"`
		Old        string `json:"old_string"`
		New        string `json:"new_string"`
		Everywhere bool   `json:"replace_all"`
	}
	if json.Unmarshal(arguments, &edit) != nil || edit.Content+edit.Old == "" {
		return marked("", string(arguments))
	}
	shown := strings.TrimSpace(marked("- ", edit.Old) + "\n" + marked("+ ", edit.New+edit.Content))
	if edit.Everywhere {
		shown += "\n(wherever it occurs)"
	}
	return shown
}

// marked puts a mark before each line of a text's start.
func marked(mark, text string) string {
	if text == "" {
		return ""
	}
	if len(text) > maxShownText {
		text = fmt.Sprintf("%s… and %d more bytes", text[:maxShownText], len(text)-maxShownText)
	}
	return mark + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+mark)
}

func (u user) answer(ctx context.Context, question string, choices []string) (string, error) {
	// The model's choices are suggestions, and the host would take no other answer.
	for _, choice := range choices {
		question += "\n- " + choice
	}
	return u.ask(ctx, sdk.Question{Text: question})
}
