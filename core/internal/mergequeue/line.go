package mergequeue

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/sandcastle-go/sandcastle/core/internal/lock"
)

// errOvertaken ends an attempt that was made on a commit which the target will not become.
var errOvertaken = errors.New("a merge that was ahead in the queue has not landed as expected")

// line is the requests of this process that share one turn at a target. Each works on
// what those before it expect the target to become, and only the first moves it.
type line struct {
	key    string
	places []*place
	// tip is where the first in line last saw the target, or left it.
	tip string

	// started is set once the turn has come, or err says why it will not.
	started bool
	err     error
	// end gives up the turn, or the wait for it.
	end     func()
	changed chan struct{}
}

var (
	// linesMu guards every line and place.
	linesMu sync.Mutex
	// openLines are those that a new request may join.
	openLines = map[string]*line{}
)

// place is one request in a line.
type place struct {
	line *line
	// ahead is what those before it expect the target to become, if they know.
	ahead string
	// base is what the present attempt builds on, and expected what it would leave.
	base, expected string
	abort          context.CancelCauseFunc
	withdrawn      bool
}

// join puts a request at the end of its process's line. A process that waits for the
// turn holds the door, which closes the line: so a busy process starves no other.
func join(turnPath, doorPath string) *place {
	linesMu.Lock()
	defer linesMu.Unlock()
	l := openLines[turnPath]
	if l == nil || l.started && (l.err != nil || isHeld(doorPath)) {
		l = &line{key: turnPath, changed: make(chan struct{})}
		l.takeTurn(turnPath, doorPath)
		openLines[turnPath] = l
	}
	return l.add()
}

// alone returns a place that waits for nothing.
func alone() *place {
	return (&line{started: true, end: func() {}, changed: make(chan struct{})}).add()
}

func (l *line) add() *place {
	p := &place{line: l}
	l.places = append(l.places, p)
	l.update()
	return p
}

func isHeld(path string) bool {
	probe, err := lock.Try(path)
	if err == nil {
		probe.Release()
	}
	return err != nil
}

func (l *line) takeTurn(turnPath, doorPath string) {
	if !isHeld(doorPath) {
		if turn, err := lock.Try(turnPath); err == nil {
			l.started, l.end = true, turn.Release
			return
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	l.end = cancel
	go func() {
		defer cancel()
		turn, err := waitAtDoor(ctx, turnPath, doorPath)
		linesMu.Lock()
		defer linesMu.Unlock()
		if l.started, l.err = true, err; err == nil {
			l.end = turn.Release
		}
		l.update()
	}()
}

func waitAtDoor(ctx context.Context, turnPath, doorPath string) (*lock.Lock, error) {
	door, err := lock.Wait(ctx, doorPath)
	if err != nil {
		return nil, err
	}
	defer door.Release()
	return lock.Wait(ctx, turnPath)
}

// update follows every change: it ends the attempts that have lost their ground.
func (l *line) update() {
	ahead := l.tip
	for _, p := range l.places {
		if p.ahead = ahead; p.base != "" && p.base != ahead {
			p.base, p.expected = "", ""
			p.abort(errOvertaken)
		}
		if !p.withdrawn {
			ahead = p.expected
		}
	}
	if len(l.places) == 0 {
		if l.end(); openLines[l.key] == l {
			delete(openLines, l.key)
		}
	}
	close(l.changed)
	l.changed = make(chan struct{})
}

func (p *place) change(do func()) {
	linesMu.Lock()
	defer linesMu.Unlock()
	do()
	p.line.update()
}

// await waits until the place is among the first few, and is either first or knows what
// is ahead. It returns that, or "" to the first, and calls waiting if it has to wait.
func (p *place) await(ctx context.Context, few int, waiting func()) (ahead string, err error) {
	for announced := false; ; announced = true {
		linesMu.Lock()
		l := p.line
		position, started, changed := slices.Index(l.places, p), l.started, l.changed
		ahead, err = p.ahead, l.err
		linesMu.Unlock()
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case err != nil || started && position == 0:
			return "", err
		case started && position < few && ahead != "":
			return ahead, nil
		case !announced:
			waiting()
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// sees is for the first in line to say where the target is.
func (p *place) sees(tip string) { p.change(func() { p.line.tip = tip }) }

// attempt returns a context that ends with errOvertaken once base is not what is ahead.
func (p *place) attempt(ctx context.Context, base string) (context.Context, func()) {
	ctx, abort := context.WithCancelCause(ctx)
	p.change(func() { p.base, p.expected, p.abort = base, "", abort })
	return ctx, func() { abort(nil) }
}

// expect tells those behind what to build on, unless the attempt has been overtaken.
func (p *place) expect(commit string) {
	p.change(func() {
		if p.base != "" {
			p.expected = commit
		}
	})
}

// withdraw lets those behind go on without a request whose check is still being stopped.
func (p *place) withdraw() { p.change(func() { p.withdrawn = true }) }

// leave takes the request out of the line. Landed is what it made the target, if anything.
func (p *place) leave(landed string) {
	p.change(func() {
		if landed != "" {
			p.line.tip = landed
		}
		p.line.places = slices.DeleteFunc(p.line.places, func(other *place) bool { return other == p })
	})
}
