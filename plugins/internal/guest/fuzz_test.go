package guest

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/frame"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// recital is a guest that greets, waits for a command and the end of its input, says
// its piece and exits.
type recital struct {
	io.Reader
	heard chan struct{}
}

func (r recital) Write(p []byte) (int, error) {
	if frame.Type(p[0]) == frame.StdinEnd {
		close(r.heard)
	}
	return len(p), nil
}

func (recital) Close() error { return nil }

// cue is an empty reader that waits.
type cue chan struct{}

func (c cue) Read([]byte) (int, error) {
	<-c
	return 0, io.EOF
}

func encoded(frames ...frame.Frame) []byte {
	var data bytes.Buffer
	for _, f := range frames {
		_ = frame.NewWriter(&data).Send(f)
	}
	return data.Bytes()
}

type ran struct {
	stdout, stderr string
	exit           sdk.Exit
	failed         bool
}

func hear(t *testing.T, piece io.Reader) ran {
	heard := make(chan struct{})
	client, err := Connect(t.Context(), recital{io.MultiReader(bytes.NewReader(encoded(frame.Greeting())), cue(heard), piece), heard})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	var stdout, stderr bytes.Buffer
	exit, err := client.Exec(t.Context(), sdk.Command{Argv: []string{"true"}, Stdout: &stdout, Stderr: &stderr})
	return ran{stdout.String(), stderr.String(), exit, err != nil}
}

// meant is what the frames of the first stream say, and whether they are all of an ordinary command.
func meant(said []byte) (r ran, ordinary bool) {
	in, ordinary := frame.NewReader(bytes.NewReader(said), frame.MaxData), len(said) < frame.WindowSize
	for {
		f, err := in.Next()
		if err != nil {
			r.failed = true
			return r, ordinary
		}
		switch {
		case f.Stream != 1:
		case f.Type == frame.Stdout:
			r.stdout += string(f.Payload)
		case f.Type == frame.Stderr:
			r.stderr += string(f.Payload)
		case f.Type == frame.Exit:
			code, err := f.Number()
			if r.failed = err != nil || code > 255; !r.failed {
				r.exit.Code = int(code)
			}
			return r, ordinary
		case slices.Contains([]frame.Type{frame.Credit, frame.Shortage, frame.StdoutPart}, f.Type):
			ordinary = false
		}
	}
}

func FuzzGuestFrames(f *testing.F) {
	out, exit := frame.Frame{Type: frame.Stdout, Stream: 1, Payload: []byte("out")}, frame.Number(frame.Exit, 1, 3)
	f.Add(encoded(out, frame.Frame{Type: frame.Stderr, Stream: 1, Payload: []byte("err")}, out, exit, out))
	f.Add(encoded(frame.Number(frame.Credit, 1, 9), frame.Number(frame.Shortage, 1, frame.OutOfMemory), exit))
	f.Add(encoded(frame.Number(frame.StdoutPart, 1, 5), exit))
	f.Add(encoded(frame.Number(frame.Exit, 2, 0), frame.Frame{Type: 200, Stream: 1}, frame.Greeting(), out))
	f.Add(encoded(frame.Number(frame.Opened, 1, 80), frame.Number(frame.StdoutEnd, 1, 0), exit))
	f.Add([]byte("sh: exec format error\n"))
	f.Fuzz(func(t *testing.T, said []byte) {
		got := hear(t, bytes.NewReader(said))
		if slowly := hear(t, iotest.OneByteReader(bytes.NewReader(said))); slowly != got {
			t.Errorf("whole: %+v\nbyte by byte: %+v", got, slowly)
		}
		want, ordinary := meant(said)
		if ordinary && got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if !got.failed && (want.failed || got.stdout != want.stdout || got.stderr != want.stderr || got.exit.Code != want.exit.Code) {
			t.Errorf("it succeeded with %+v, and was told %+v", got, want)
		}
	})
}
