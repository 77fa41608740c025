package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/terminal"
	"github.com/sandcastle-go/sandcastle/internal/interrupt"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// chats reports whether a person is to talk with an agent that has no interface of its own.
func (r *request) chats() bool {
	return r.purpose == toInteract && !r.agent.Description.GetAgent().GetInteractive()
}

// prepareChat sets aside the timeouts, which stand in for a person who is not there.
func (r *request) prepareChat(context.Context) error {
	if r.chats() {
		r.IdleTimeout, r.CompletionTimeout = math.MaxInt64, math.MaxInt64
		if r.OnEvent == nil && r.Log == nil {
			r.Log = terminal.Of(r.Terminal)
		}
	}
	return nil
}

// chat invokes the agent for each message that the user types, until they leave.
func (a *agent) chat(ctx context.Context) error {
	r := a.request
	message, err := a.nextIteration(ctx)
	if err != nil {
		return err
	}
	r.job.asked = ""
	greeting := "Type a message for " + r.agent.Name() + ". End a line with \\ to add another. /exit or Ctrl-D leaves."
	if !r.agent.Description.GetAgent().GetSessions() {
		greeting += "\nThis agent has no sessions, so it gets each message by itself."
	}
	for replied := false; ; message, replied = "", true {
		if message == "" {
			a.log.phase(event.PhaseTerminal, "")
			if message, err = terminal.Of(r.Terminal).Message(ctx, greeting, MaxPromptBytes); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			greeting = ""
		}
		if replied {
			if err := a.nextMessage(ctx); err != nil {
				return err
			}
		}
		if err := a.reply(ctx, message); err != nil {
			return err
		}
	}
}

// nextMessage goes on in the latest session: a reply that ended early may have named none.
func (a *agent) nextMessage(ctx context.Context) error {
	if last := a.iteration(); last.SessionFilePath != "" {
		a.resume, a.fork = last.SessionID, false
	}
	a.number++
	return a.begin(ctx)
}

// reply fails only if the chat cannot go on.
func (a *agent) reply(ctx context.Context, message string) error {
	replying, release := ctx, func() {}
	if terminal.Of(a.request.Terminal).IsReal() {
		replying, release = interrupt.Take(ctx)
	}
	defer release()
	_, err := a.persist(replying, strings.ReplaceAll(message, "\x00", ""))
	switch failed, _ := errors.AsType[*AgentError](err); {
	case ctx.Err() != nil:
		return err
	case errors.Is(err, interrupt.ErrTaken):
		a.log.notice("stopped this reply; /exit or Ctrl-D leaves")
	case failed != nil && failed.Class != sdk.FailureLogin:
		a.log.warn(failed.Error())
	default:
		return err
	}
	return nil
}

// progress is empty in a chat, which has no set number of messages.
func (a *agent) progress() string {
	if a.request.chats() {
		return ""
	}
	return fmt.Sprintf("iteration %d of %d", a.number, max(a.number, a.request.MaxIterations))
}

// answerer is nil unless a person is there to answer the agent's questions.
func (a *agent) answerer() func(context.Context, *pb.Question) (string, error) {
	if !a.request.chats() {
		return nil
	}
	return func(ctx context.Context, question *pb.Question) (string, error) {
		a.log.phase(event.PhaseTerminal, "")
		defer a.log.phase(event.PhaseAgent, "")
		return terminal.Of(a.request.Terminal).Ask(ctx, a.log.redact(question.GetText()), question.GetChoices())
	}
}
