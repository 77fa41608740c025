// Tools makes the calls that a model of your own might, in a sandbox that is made by
// the first approved one, and takes one back with a checkpoint. Given the reference
// that it prints, it uses that sandbox again.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

func main() {
	var options core.AcquireOptions
	flag.StringVar(&options.Profile, "profile", "", "the config's profile that chooses the sandbox")
	flag.StringVar(&options.Reference, "reference", "", "the sandbox to use again")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, options)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, options core.AcquireOptions) error {
	box := tools.Lazy(func(ctx context.Context) (tools.Connection, error) { return core.Acquire(ctx, options) })
	defer box.Close(ctx)
	set, err := tools.NewSet(box, tools.Options{Approve: approve, RefuseLinks: true})
	if err != nil {
		return err
	}
	defer set.Close()
	call := func(name, arguments string) {
		text, err := set.Call(ctx, name, json.RawMessage(arguments))
		if err != nil {
			text = "error: " + err.Error() // A model is told this, and tries something else.
		}
		fmt.Println(text)
	}

	call("read_file", `{"path": ".env"}`)
	call("bash", `{"command": "echo visit >> visits.txt"}`)
	checkpoints := checkpoint.New(box, checkpoint.Options{})
	saved, err := checkpoints.Create(ctx, checkpoint.Details{Label: "visited"})
	if err != nil {
		return err
	}
	call("delete_file", `{"path": "visits.txt"}`)
	if _, err := checkpoints.Restore(ctx, saved.ID); err != nil {
		return err
	}
	call("read_file", `{"path": "visits.txt"}`)
	fmt.Println(box.Reference())
	return nil
}

func approve(_ context.Context, _ string, target tools.Target) error {
	if slices.Contains(target.Paths, ".env") {
		return errors.New(".env is off limits")
	}
	return nil
}
