package sdk

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/turnstile"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// Question is put to the person at the terminal. Its text and choices together are at
// most 64 KiB.
type Question struct {
	Text string
	// Choices, if there are any, are the only answers that can be given.
	Choices []string
}

// ErrNoAnswer is the error of [Iteration.Ask] when the person declines to answer.
var ErrNoAnswer = errors.New("the user gave no answer")

// questioner has one question open at a time, as the protocol demands.
type questioner struct {
	host    *hostSandbox
	turn    turnstile.Turnstile
	answers chan *pb.Answer
}

func newQuestioner(host *hostSandbox) *questioner {
	return &questioner{host: host, turn: turnstile.New(), answers: make(chan *pb.Answer, 1)}
}

func (q *questioner) ask(ctx context.Context, question Question) (string, error) {
	if len(question.Text)+len(strings.Join(question.Choices, "")) > wire.Chunk {
		return "", fmt.Errorf("the question is above the limit of %d KiB", wire.Chunk>>10)
	}
	if err := q.turn.Enter(ctx); err != nil {
		return "", err
	}
	// A question cannot be taken back, so the turn lasts until it is answered.
	answered := make(chan *pb.Answer, 1)
	go func() {
		defer q.turn.Leave()
		answered <- q.exchange(question)
	}()
	select {
	case answer := <-answered:
		if answer == nil || answer.GetDeclined() {
			return "", ErrNoAnswer
		}
		return answer.GetText(), nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (q *questioner) exchange(question Question) *pb.Answer {
	asked := &pb.Question{Text: strings.ToValidUTF8(question.Text, "\uFFFD")}
	for _, choice := range question.Choices {
		asked.Choices = append(asked.Choices, strings.ToValidUTF8(choice, "\uFFFD"))
	}
	if q.host.send(&pb.RunResponse{Response: &pb.RunResponse_Question{Question: asked}}) != nil {
		return nil
	}
	select {
	case answer := <-q.answers:
		return answer
	case <-q.host.alive.Done():
		return nil
	}
}

// hear drops an answer that nobody asked for.
func (q *questioner) hear(answer *pb.Answer) {
	select {
	case q.answers <- answer:
	default:
	}
}
