package guest

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func wantClass(t *testing.T, err error, class sdk.FailureClass) {
	t.Helper()
	if failure, ok := errors.AsType[*sdk.Failure](err); !ok || failure.Class != class {
		t.Fatalf("got %v, want a failure of %v", err, class)
	}
}

// scripted connects to a guest that answers the first command with the frames,
// and then reads nothing more.
func scripted(t *testing.T, frames ...frame.Frame) *Client {
	t.Helper()
	ours, theirs := net.Pipe()
	go func() {
		out := frame.NewWriter(theirs)
		_ = out.Send(frame.Greeting())
		_, _ = frame.NewReader(theirs, frame.MaxStart).Next()
		for _, f := range frames {
			_ = out.Send(f)
		}
	}()
	client, err := Connect(t.Context(), ours)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

var anyCommand = sdk.Command{Argv: []string{"true"}}

func TestBreachEndsTheConnection(t *testing.T) {
	full := frame.Frame{Type: frame.Stdout, Stream: 1, Payload: make([]byte, frame.MaxData)}
	for name, frames := range map[string][]frame.Frame{
		"huge frame":        {{Type: frame.Stdout, Stream: 1, Payload: make([]byte, frame.MaxData+1)}},
		"window overrun":    slices.Repeat([]frame.Frame{full}, 2*frame.WindowSize/frame.MaxData),
		"unearned credit":   {frame.Number(frame.Credit, 1, 1<<31)},
		"wild exit code":    {frame.Number(frame.Exit, 1, 256)},
		"exit with no code": {{Type: frame.Exit, Stream: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := scripted(t, frames...).Exec(t.Context(), anyCommand)
			wantClass(t, err, sdk.FailureGone)
		})
	}
}

func TestUnknownFramesAreSkipped(t *testing.T) {
	client := scripted(t, frame.Frame{Type: 200, Stream: 1}, frame.Number(frame.Exit, 7, 1), frame.Number(frame.Exit, 1, 4))
	if exit, err := client.Exec(t.Context(), anyCommand); exit.Code != 4 || err != nil {
		t.Errorf("got %v, %v", exit, err)
	}
}

func TestGuestThatIgnoresAKillIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		go func() {
			_ = frame.NewWriter(theirs).Send(frame.Greeting())
			_, _ = io.Copy(io.Discard, theirs)
		}()
		client, err := Connect(t.Context(), ours)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 1)
		defer cancel()
		if _, err := client.Exec(ctx, anyCommand); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		_, err = client.Exec(t.Context(), anyCommand)
		wantClass(t, err, sdk.FailureGone)
	})
}

func TestBadCommandsAreRefused(t *testing.T) {
	client := scripted(t)
	for _, argv := range [][]string{nil, {strings.Repeat("x", frame.MaxStart)}} {
		_, err := client.Exec(t.Context(), sdk.Command{Argv: argv})
		wantClass(t, err, sdk.FailureInvalid)
	}
}

func TestConnectSaysWhatAnswered(t *testing.T) {
	for want, answer := range map[string]func(io.WriteCloser){
		"exec format error": func(w io.WriteCloser) { _, _ = io.WriteString(w, "guest: exec format error") },
		"EOF":               func(w io.WriteCloser) { _ = w.Close() },
		"deadline":          func(io.WriteCloser) {},
		"version 2": func(w io.WriteCloser) {
			hello := frame.Greeting()
			hello.Payload[len("sandcastle-guest")+3]++
			_ = frame.NewWriter(w).Send(hello)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			ours, theirs := net.Pipe()
			go answer(theirs)
			ctx, cancel := context.WithTimeout(t.Context(), killLimit)
			defer cancel()
			if _, err := Connect(ctx, ours); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q in it", err, want)
			}
		})
	}
}
