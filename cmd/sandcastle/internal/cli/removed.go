package cli

import (
	"errors"
	"fmt"

	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// removed is the answer of each command that removes things by name.
type removed struct {
	Removed []string `json:"removed"`
	failure
}

// removeEach goes on after an error, but not after a signal.
func (a *app) removeEach(names []string, remove func(name string) error) (err error) {
	result := removed{Removed: []string{}}
	for _, name := range names {
		failed := remove(name)
		if err = errors.Join(err, failed); errors.As(failed, new(signalError)) {
			break
		} else if failed == nil {
			result.Removed = append(result.Removed, name)
		}
	}
	result.failure = failureOf(err)
	a.showRemoved(result)
	return err
}

func (a *app) showRemoved(result removed) {
	if answer(a, result) {
		return
	}
	for _, name := range result.Removed {
		fmt.Fprintln(a.streams.Out, "Removed", printable.String(name))
	}
}
