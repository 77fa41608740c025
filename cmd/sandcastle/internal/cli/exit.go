package cli

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/sandcastle-go/sandcastle/core"
)

// The exit codes. A signal gives 128 plus its number.
const (
	exitDone     = 0
	exitFailed   = 1
	exitRefused  = 2
	exitUnmerged = 3
)

// exitError ends the program with a code, when all there is to say has been said.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("exit %d", int(e)) }

func refuse(err error) error { return &core.RefusedError{Err: err} }

func exitCode(err error) int {
	if stopped, ok := errors.AsType[signalError](err); ok {
		return stopped.exitCode()
	}
	if errors.Is(err, core.ErrStopped) {
		return signalError(syscall.SIGTERM).exitCode()
	}
	if _, refused := errors.AsType[*core.RefusedError](err); refused {
		return exitRefused
	}
	if err != nil {
		return exitFailed
	}
	return exitDone
}
