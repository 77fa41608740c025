package cloud

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/internal/turnstile"
	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// settleIn prints the home. Given an id, it first moves aside a workspace that
// came with the image or snapshot.
const settleIn = `cd && if [ -n "$1" ] && [ -n "$(ls -A workspace 2>/dev/null)" ]; then mv workspace "workspace-before-$1"; fi &&
mkdir -p workspace && printf %s "$PWD"`

var errClosed = errors.New("the connection to the sandbox was closed")

// sandbox is a connection: a lease, and a guest for each user, which is started
// when a command needs it.
type sandbox struct {
	account account
	ref     sdk.SandboxRef
	home    string

	life       context.Context
	end        context.CancelCauseFunc
	user, root seat
}

// seat holds one user's link.
type seat struct {
	turn turnstile.Turnstile
	root bool
	link *link
}

// arrival is what a new connection starts from.
type arrival struct {
	id       string
	box      Box
	lifetime time.Duration
	// fresh is set if the sandbox has just been made.
	fresh  bool
	notify func(string)
}

func (a account) connect(ctx context.Context, at arrival) (sdk.Sandbox, error) {
	ref := sdk.SandboxRef{ID: at.id, Handle: handleOf(at.box.Record())}
	s := &sandbox{account: a, ref: ref, user: seat{turn: turnstile.New()}, root: seat{turn: turnstile.New(), root: true}}
	s.life, s.end = context.WithCancelCause(context.Background())
	go a.keep(s.life, ref, at.lifetime)
	if err := s.prepare(ctx, at); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *sandbox) prepare(ctx context.Context, at arrival) error {
	a, lifetime := s.account, at.lifetime
	box, err := a.awaitRunning(ctx, s.ref, at.box, at.notify)
	if err != nil {
		return err
	}
	if end := box.Record().EndsAt; !at.fresh || time.Until(end) < lifetime {
		if end, err = a.extend(ctx, s.ref, leaseOf(lifetime)); err != nil {
			return err
		}
		if left := time.Until(end); !end.IsZero() && left < lifetime-time.Minute {
			at.notify(fmt.Sprintf("the sandbox cannot last over %v more: %s", left.Round(time.Minute), a.limit))
		}
	}
	if s.user.link, err = dial(ctx, box, false); err != nil {
		return s.explain(ctx, err)
	}

	id := ""
	if at.fresh {
		id = s.ref.ID
	}
	home, complaint := tail.New(maxSaid), tail.New(maxSaid)
	exit, err := s.Exec(ctx, sdk.Command{Argv: []string{"sh", "-c", settleIn, "sh", id}, Dir: "/", Stdout: home, Stderr: complaint})
	if s.home, _ = home.Text(); err == nil && (exit.Code != 0 || !path.IsAbs(s.home)) {
		return fmt.Errorf("the sandbox's user needs a $HOME to make the workspace in; use another image: %s", complaint)
	}
	return err
}

func (s *sandbox) Info() sdk.SandboxInfo {
	return sdk.SandboxInfo{Handle: s.ref.Handle, Workspace: path.Join(s.home, "workspace"), Home: s.home}
}

func (s *sandbox) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	seat := &s.user
	if cmd.Root {
		seat = &s.root
	}
	l, err := s.linkOf(ctx, seat)
	if err != nil {
		return sdk.Exit{}, err
	}
	if !path.IsAbs(cmd.Dir) {
		cmd.Dir = path.Join(s.Info().Workspace, cmd.Dir)
	}
	var parts guest.Parts
	if cmd.Bulk && cmd.Terminal == nil {
		parts = guest.Parts{Prefix: folder + "/" + rand.Text(), Upload: l.box.Upload, Download: l.box.Download}
	}
	exit, err := l.client.ExecInParts(ctx, cmd, parts)
	if err != nil && ctx.Err() == nil && isGone(err) {
		// To the client a lost guest is a lost sandbox.
		l.close()
		err = fmt.Errorf("the connection to the %s sandbox %s was lost, and the command with it: %s", s.account.title, s.ref.ID, l.why(err))
	} else if status, _ := Answered(err); status == 0 {
		return exit, err
	}
	return exit, s.explain(ctx, err)
}

// explain prefers the news that the sandbox has ended to what came of that.
func (s *sandbox) explain(ctx context.Context, err error) error {
	if s.life.Err() != nil {
		return errClosed
	}
	if _, lookErr := s.account.findLive(ctx, s.ref); isGone(lookErr) {
		return lookErr
	}
	return err
}

func (s *sandbox) linkOf(ctx context.Context, seat *seat) (*link, error) {
	if err := seat.turn.Enter(ctx); err != nil {
		return nil, err
	}
	defer seat.turn.Leave()
	if s.life.Err() != nil {
		return nil, errClosed
	}
	if seat.link != nil && !seat.link.lost() {
		return seat.link, nil
	}
	seat.link.close()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(errClosed) })()
	box, err := s.account.findLive(ctx, s.ref)
	if err == nil {
		box, err = s.account.awaitRunning(ctx, s.ref, box, func(string) {})
	}
	if err == nil {
		seat.link, err = dial(ctx, box, seat.root)
	}
	return seat.link, err
}

func (s *sandbox) Close() error {
	s.end(errClosed)
	var closing sync.WaitGroup
	for _, seat := range []*seat{&s.user, &s.root} {
		closing.Go(func() {
			seat.turn.Lock()
			defer seat.turn.Leave()
			seat.link.close()
		})
	}
	closing.Wait()
	return nil
}
