package cloud

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/internal/guest/lines"
)

const (
	// patience is how long each end bears with not hearing from the other. Then the
	// guest kills its commands, and the host fails them.
	patience = 2 * time.Minute
	// streamSilence is how long a request or a stream may be quiet before it is made again.
	streamSilence = patience / 3
	// linger lets frames share a request, since each counts against a rate limit.
	linger = 5 * time.Millisecond
	// closeLimit fits in the time that a plugin has to end, and leaves releaseTime at least.
	closeLimit, releaseTime = 4 * time.Second, time.Second
	// maxSaid bounds what is kept of a script's output.
	maxSaid = 16 << 10
)

// link is a guest, and the carrying of its lines through a service.
type link struct {
	box     Box
	process Process
	lines   *lines.Link
	client  *guest.Client

	stop     context.CancelFunc
	carrying sync.WaitGroup
	closing  sync.Once

	mu    sync.Mutex
	cause error
}

func dial(ctx context.Context, box Box, root bool) (*link, error) {
	script, err := install(ctx, box, root)
	if err != nil {
		return nil, fmt.Errorf("putting the guest in the sandbox: %w", err)
	}
	process, err := box.Start(ctx, script)
	if err != nil {
		return nil, fmt.Errorf("starting the sandbox's guest: %w", err)
	}
	carry, stop := context.WithCancel(context.Background())
	l := &link{box: box, process: process, lines: lines.New(lines.Host, patience), stop: stop}
	l.carrying.Go(func() { l.fail(l.send(carry)) })
	l.carrying.Go(func() { l.fail(l.follow(carry)) })
	if l.client, err = guest.Connect(ctx, l.lines); err != nil {
		l.close()
		if root {
			return nil, fmt.Errorf("cannot run commands as root, which needs sudo without a password in the image: %s", l.why(err))
		}
		return nil, fmt.Errorf("starting the sandbox's guest: %s", l.why(err))
	}
	return l, nil
}

// send returns once it has told the guest to end, or cannot.
func (l *link) send(ctx context.Context) error {
	for {
		l.lines.Wait()
		time.Sleep(linger)
		text, last := l.lines.Take()
		if last {
			l.fail(errClosed)
		}
		if err := l.deliver(ctx, text); err != nil || last {
			return err
		}
	}
}

func (l *link) deliver(ctx context.Context, text []byte) error {
	for began, pauses := time.Now(), (backoff{}); ; {
		attempt, cancel := context.WithTimeout(ctx, streamSilence)
		err := l.process.Send(attempt, text)
		cancel()
		if !worthWaiting(err, began) {
			return err
		}
		if err := pauses.wait(ctx, err); err != nil {
			return err
		}
	}
}

// worthWaiting reports whether a failure may pass before the guest gives up.
func worthWaiting(err error, since time.Time) bool {
	deadline := since.Add(patience)
	if e := passing(err); e != nil {
		return time.Now().Before(deadline) && e.failure.RetryAt.Before(deadline)
	}
	return errors.Is(err, context.DeadlineExceeded) && time.Now().Before(deadline)
}

// follow reads the guest's lines through one stream after another.
func (l *link) follow(ctx context.Context) error {
	var pauses backoff
	current, said := time.Now(), tail.New(maxErrorText)
	for resumed := false; ; resumed = true {
		err := l.listen(ctx, resumed, said, func() { current, pauses = time.Now(), backoff{} })
		if err == nil {
			var exited bool
			if exited, err = l.process.Exited(ctx); exited {
				return errors.New(strings.TrimSuffix("its guest has exited: "+said.String(), ": "))
			}
		}
		if err != nil && !worthWaiting(err, current) {
			return err
		}
		if time.Since(current) > patience {
			return fmt.Errorf("nothing came from its guest for %v", patience)
		}
		if err := pauses.wait(ctx, err); err != nil {
			return err
		}
	}
}

// listen fails only if the stream does not open.
func (l *link) listen(ctx context.Context, resumed bool, said *tail.Buffer, upToDate func()) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(streamSilence, func() { cancel(context.DeadlineExceeded) })
	defer silence.Stop()
	output, err := l.process.Output(ctx)
	if err != nil {
		return err
	}
	defer output.Close()
	if resumed {
		l.lines.AskAgain()
	}
	_ = l.lines.Receive(output, func(current bool) {
		silence.Reset(streamSilence)
		if current {
			upToDate()
		}
	}, func(text []byte) { _, _ = said.Write(text) })
	return nil
}

// fail ends the link and its commands. The first cause is kept.
func (l *link) fail(cause error) {
	l.mu.Lock()
	if l.cause == nil {
		l.cause = cause
	}
	l.mu.Unlock()
	_ = l.lines.Close()
}

func (l *link) lost() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cause != nil
}

// why gives the cause as bare text, since its class would have the host run the
// command again. If the client ended the link, it is what the client said.
func (l *link) why(client error) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(l.cause, errClosed) {
		return strings.TrimPrefix(client.Error(), "the sandbox is gone: ")
	}
	return l.cause.Error()
}

// close waits a little for the guest to kill its commands. One that cannot be
// told does so when its patience ends.
func (l *link) close() {
	if l == nil {
		return
	}
	l.closing.Do(func() {
		l.fail(errClosed)
		ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
		defer cancel()
		defer time.AfterFunc(closeLimit-releaseTime, l.stop).Stop()
		l.carrying.Wait()
		l.stop()
		l.process.Release(ctx)
	})
}
