package bridgehost

import (
	"errors"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	"github.com/sandcastle-go/sandcastle/internal/bridge"
)

func TestTheLimitOnRequestsInProgress(t *testing.T) {
	h, _ := emptyHost(t)
	bothsides.Refused(t, maxPending, func(n int) error {
		client := &recorder{}
		c := newConnection(h, client, Address{})
		defer c.working.Wait()
		defer c.end(errLeft)
		// With all turns taken, each of these waits.
		if err := c.files.Acquire(t.Context(), filesAtOnce); err != nil {
			t.Fatal(err)
		}
		for range n {
			c.dispatch([]byte(`{"id": 1, "method": "fs.list"}`))
		}
		if len(client.messages) > 0 {
			return errors.New(client.messages[0])
		}
		return nil
	}, "1024 requests", "wait for their answers")
}

func TestTheLimitOnACommand(t *testing.T) {
	const around = len("sh-c") + 4*8 // Each of the five strings but the last takes a pointer.
	bothsides.Refused(t, maxCommandBytes, func(n int) error {
		_, err := commandOf(bridge.NewRun{Command: strings.Repeat("x", n-around)})
		return err
	}, "2 MiB", "in a file")
}
