package builtin

import (
	"context"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

const askUserTool = "ask_user"

type question struct {
	Question string   `json:"question"`
	Choices  []string `json:"choices,omitempty" jsonschema:"answers to choose from"`
}

func (s *Session) askUser(context.Context) (extension, error) {
	a := s.agent
	if a.options.AskUser == nil || s.role.parent != nil {
		return extension{}, nil
	}
	ask := tools.New(askUserTool, "Ask the user something that you cannot find out or sensibly decide, and wait for the answer.",
		func(ctx context.Context, q question) (string, error) {
			if err := a.user.Enter(ctx); err != nil {
				return "", err
			}
			defer a.user.Leave()
			return a.options.AskUser(ctx, q.Question, q.Choices)
		})
	return extension{tools: []tools.Tool{ask}}, nil
}
