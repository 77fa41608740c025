// This plugin is written as a third party would write one, with the SDK alone.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

type options struct {
	Times int `json:"times,omitempty"`
}

// juggler runs several commands at once on its one stream.
var juggler = sdk.AgentProvider[options]{
	Name: "juggler",
	Run: func(ctx context.Context, config sdk.Config[options], it *sdk.Iteration) error {
		var input strings.Builder
		for i := range 1 << 20 {
			input.WriteByte(byte(i))
		}
		// It never reads its input, and must hold up neither the others nor its own stop.
		stuck, stop := context.WithCancel(ctx)
		var background, echoes errgroup.Group
		background.Go(func() error {
			_, err := it.Exec(stuck, sdk.Command{Argv: []string{"sleep", "600"}, Stdin: io.MultiReader(strings.NewReader(input.String()), strings.NewReader(input.String()))})
			return err
		})
		for range config.Options.Times {
			echoes.Go(func() error {
				var output strings.Builder
				exit, err := it.Exec(ctx, sdk.Command{Argv: []string{"sh", "-c", "cat; exit 7"}, Stdin: strings.NewReader(input.String()), Stdout: &output})
				it.Emit(sdk.Text{Text: fmt.Sprintln(output.String() == input.String(), exit.Code)})
				return err
			})
		}
		err := echoes.Wait()
		stop()
		it.Emit(sdk.Text{Text: fmt.Sprintf("%v, with %d host variables", background.Wait(), strings.Count(strings.Join(os.Environ(), " "), "HOST_SECRET"))})
		return err
	},
}

// limited is always over its limit.
var limited = sdk.AgentProvider[options]{
	Name: "limited",
	Run: func(context.Context, sdk.Config[options], *sdk.Iteration) error {
		return fmt.Errorf("asking the model: %w", &sdk.Failure{Class: sdk.FailureRateLimit, Message: "come back later", RetryAt: time.Now().Add(3*time.Hour + 30*time.Minute)})
	},
}

func main() {
	oneway := faraway
	oneway.Name, oneway.Attach = "oneway", nil
	sdk.Serve(faraway, oneway, juggler, limited)
}
