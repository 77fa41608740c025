package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/sandcastle-go/sandcastle/internal/interrupt"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// signalError is the cause of a cancellation by a signal.
type signalError syscall.Signal

func (s signalError) Error() string {
	if syscall.Signal(s) == syscall.SIGINT {
		return "stopped by Ctrl-C"
	}
	return "stopped by a signal: " + syscall.Signal(s).String()
}

func (s signalError) exitCode() int { return 128 + int(s) }

func signalsToStop() chan os.Signal {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	return signals
}

// watchSignals returns a context that the first signal ends, after calling
// stopping. A second calls abandon and exits at once, which is safe: plugins and
// sandboxes die with this process, and the next command recovers the work.
func watchSignals(ctx context.Context, stopping func(), abandon func(error)) (context.Context, func()) {
	ctx, offer := interrupt.Offering(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	signals := signalsToStop()
	// Losing the reader of our output is no reason to lose the run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		for received := range signals {
			number, _ := received.(syscall.Signal)
			switch cause := signalError(number); {
			case ctx.Err() == nil && number == syscall.SIGINT && offer():
			case ctx.Err() == nil:
				cancel(cause)
				go stopping() // It may be stuck behind a stalled terminal.
			case number != syscall.SIGHUP: // A closing terminal sends several.
				abandon(cause)
				os.Exit(cause.exitCode())
			}
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel(nil)
	}
}

// untilSignal returns a context that Ctrl-C ends.
func untilSignal(ctx context.Context) (context.Context, func()) {
	return watchSignals(ctx, func() {}, func(error) {})
}

// forwardSignals hands the first Ctrl-C to the command. A second, or any other signal
// to stop, ends the context, so that a command which ignores them holds nobody.
func forwardSignals(ctx context.Context) (context.Context, <-chan sdk.Signal, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	received, forwarded := signalsToStop(), make(chan sdk.Signal, 1)
	go func() {
		interrupted := false
		for each := range received {
			if number, _ := each.(syscall.Signal); number != syscall.SIGINT || interrupted {
				cancel(signalError(number))
			} else {
				interrupted = true
				forwarded <- sdk.SignalInterrupt
			}
		}
	}()
	return ctx, forwarded, func() {
		signal.Stop(received)
		close(received)
		cancel(nil)
	}
}
