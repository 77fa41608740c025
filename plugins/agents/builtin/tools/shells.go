package tools

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/internal/suggest"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	maxOutputBytes = 256 << 10
	maxShells      = 32
)

var errClosed = errors.New("the tools are closed")

// shells are a set's commands. Those in the background are kept after they end,
// until the room is needed.
type shells struct {
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup

	mu         sync.Mutex
	background []*shell
}

type shell struct {
	id     string
	output output
	stop   context.CancelCauseFunc
	// exit and err are set when done is closed.
	done chan struct{}
	exit sdk.Exit
	err  error
}

func newShells() *shells {
	s := &shells{}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

func (s *shells) start(background bool, run func(context.Context, *shell) (sdk.Exit, error)) (*shell, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return nil, errClosed
	}
	sh := &shell{done: make(chan struct{})}
	if background {
		if len(s.background) == maxShells {
			oldest := slices.IndexFunc(s.background, (*shell).ended)
			if oldest < 0 {
				return nil, fmt.Errorf("%d commands run in the background already: end one with kill_background", maxShells)
			}
			s.background = slices.Delete(s.background, oldest, oldest+1)
		}
		// A counter would give a resumed session's old ids to new commands.
		sh.id = "sh-" + strings.ToLower(rand.Text()[:6])
		s.background = append(s.background, sh)
	}
	var ctx context.Context
	ctx, sh.stop = context.WithCancelCause(s.life)
	s.running.Go(func() {
		defer close(sh.done)
		defer sh.stop(nil)
		sh.exit, sh.err = run(ctx, sh)
	})
	return sh, nil
}

func (s *shells) find(id string) (*shell, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ids []string
	for _, sh := range s.background {
		if sh.id == id {
			return sh, nil
		}
		ids = append(ids, sh.id)
	}
	return nil, fmt.Errorf("there is no background command %.100q; %s", id, suggest.Hint(id, ids))
}

func (s *shells) close() {
	s.mu.Lock()
	s.end(errClosed)
	s.mu.Unlock()
	s.running.Wait()
}

func (sh *shell) ended() bool {
	select {
	case <-sh.done:
		return true
	default:
		return false
	}
}

// report gives the output that is new, and the command's state.
func (sh *shell) report() string {
	var state string
	switch {
	case !sh.ended():
		state = "still running"
	case sh.err != nil:
		state = sh.err.Error()
	default:
		state = fmt.Sprintf("exit code %d", sh.exit.Code)
	}
	return noted(sh.output.take(), state)
}

// output keeps the start and the end of what has not been taken yet.
type output struct {
	mu    sync.Mutex
	start []byte
	end   *tail.Buffer
	total int64
}

func (o *output) Write(p []byte) (int, error) {
	const startBytes = maxOutputBytes / 4
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total += int64(len(p))
	n := min(len(p), startBytes-len(o.start))
	o.start = append(o.start, p[:n]...)
	if n < len(p) {
		if o.end == nil {
			o.end = tail.New(maxOutputBytes - startBytes)
		}
		_, _ = o.end.Write(p[n:])
	}
	return len(p), nil
}

func (o *output) take() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	text := string(o.start)
	if o.end != nil {
		end, cut := o.end.Text()
		if cut {
			text = noted(text, fmt.Sprintf("%d bytes left out", o.total-int64(len(text)+len(end)))) + "\n"
		}
		text += end
	}
	o.start, o.end, o.total = nil, nil, 0
	return text
}

// noted ends a text with a line of the tool's own.
func noted(text, note string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return asText(text) + "[" + note + "]"
}

// asText replaces what an endpoint would refuse.
func asText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
