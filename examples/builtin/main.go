// Builtin runs the built-in agent in this process, with a tool of its own, a sandbox that
// has no network, and an answer that is a Go value.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

type ordersInput struct {
	Month string `json:"month" jsonschema:"its name in English"`
}

// orders runs here, so it could use a database that the sandbox cannot reach.
func orders(_ context.Context, in ordersInput) (string, error) {
	if in.Month != "March" {
		return "", fmt.Errorf("there are no orders in %s", in.Month)
	}
	return "order,cents\n1,1250\n2,830\n", nil
}

type report struct {
	TotalCents int `json:"totalCents"`
}

func run(ctx context.Context) (err error) {
	box, err := core.Acquire(ctx, core.AcquireOptions{NetworkMode: core.NetworkNone})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Destroy(context.WithoutCancel(ctx))) }()

	options := builtin.Options{
		Sandbox:      box,
		Tools:        []tools.Tool{tools.New("orders", "List the orders of a month, as CSV.", orders)},
		AnswerSchema: builtin.SchemaOf[report](),
	}
	var answer report
	for event, err := range builtin.Query(ctx, options, "What did the orders of March come to? Use the shell for sums.") {
		switch {
		case err != nil:
			return err
		case event.Kind == builtin.KindToolCall:
			fmt.Println(event.Tool.Name, event.Tool.Input)
		case event.Kind == builtin.KindTurnEnd && event.Result.Answer != nil:
			if err := json.Unmarshal(event.Result.Answer, &answer); err != nil {
				return err
			}
		}
	}
	fmt.Printf("March: $%.2f\n", float64(answer.TotalCents)/100)
	return nil
}
