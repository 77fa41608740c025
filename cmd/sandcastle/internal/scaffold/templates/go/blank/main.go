// This pipeline gives prompt.md to an agent, and merges its commits if they pass the check.
//
// Run it with `go -C .sandcastle run .`. What it leaves out comes from config.toml.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/sandcastle-go/sandcastle/core"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	config, err := core.LoadConfig(".")
	if err != nil {
		return err
	}
	options, err := config.Options("")
	if err != nil {
		return err
	}
	options.Strategy, options.Log = core.StrategyMergeToHead, os.Stderr
	options.Trust = os.Getenv("SANDCASTLE_TRUST") == "1"

	result, err := core.Run(ctx, options)
	if err != nil {
		return err
	}
	if result.Unmerged() {
		return fmt.Errorf("the commits stay on %s: %s", result.Branch, result.MergeReason)
	}
	fmt.Println("Commits merged:", len(result.Commits))
	return nil
}
