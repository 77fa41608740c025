package provider

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sandcastle-go/sandcastle/internal/turnstile"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// reachLimit is how long a pod that is said to run is tried again. The news of
	// its end comes some seconds after its streams have broken.
	reachLimit = time.Minute
	// tryLimit bounds one try, which may send the guest over a slow line.
	tryLimit = 2 * time.Minute
	// closeLimit is under the time that a plugin outlives its host.
	closeLimit = 2 * time.Second
)

// sandbox is a connection to a running pod.
type sandbox struct {
	*cluster
	pod  *corev1.Pod
	home string
	// alive ends with the pod, whose fate is then its cause, or with Close.
	alive context.Context
	stop  func()

	current atomic.Pointer[link]
	// linking is held to replace current.
	linking turnstile.Turnstile
}

func (k *cluster) connect(ctx context.Context, pod *corev1.Pod) (*sandbox, error) {
	s := &sandbox{cluster: k, pod: pod, linking: turnstile.New()}
	s.alive, s.stop = k.whileAlive(pod)
	l, err := s.reach(ctx)
	if err != nil {
		s.stop()
		return nil, err
	}
	s.home = l.home
	s.renew(ctx, l)
	go s.keepAlive()
	return s, nil
}

func (s *sandbox) Info() sdk.SandboxInfo {
	return sdk.SandboxInfo{Handle: s.handle(s.pod), Workspace: workspace, Home: s.home}
}

func (s *sandbox) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	if cmd.Root {
		return sdk.Exit{}, sdk.Failf(sdk.FailureInvalid, "a pod has no root: put what needs it into the image")
	}
	l, err := s.reach(ctx)
	if err != nil {
		return sdk.Exit{}, err
	}
	exit, err := l.Exec(ctx, cmd)
	if err == nil || ctx.Err() != nil || !l.broken() {
		return exit, err
	}
	// Only a new link, or the cluster's word, tells a dropped stream from a dead pod.
	if _, err := s.reach(ctx); err != nil {
		return sdk.Exit{}, err
	}
	return sdk.Exit{}, fmt.Errorf("the connection to the pod %s/%s dropped, and took the command with it; the pod and its files are still there", s.namespace, s.pod.Name)
}

// reach returns a link that is not known to be broken.
func (s *sandbox) reach(ctx context.Context) (*link, error) {
	if err := s.linking.Enter(ctx); err != nil {
		return nil, err
	}
	defer s.linking.Leave()
	if l := s.current.Load(); l != nil && !l.broken() {
		return l, nil
	}
	var l *link
	err := persist(ctx, s.alive, func(ctx context.Context) (err error) {
		l, err = s.link(ctx, s.alive, s.pod)
		if err != nil && denied(err) {
			return s.failure(err)
		}
		if err != nil {
			return fmt.Errorf("cannot run commands in the pod %s/%s: %w", s.namespace, s.pod.Name, err)
		}
		s.current.Store(l)
		return nil
	})
	return l, err
}

// Close starts the pod's lifetime with nobody connected.
func (s *sandbox) Close() error {
	defer s.stop()
	// Stopping cuts off a renewal that hangs.
	defer time.AfterFunc(closeLimit, s.stop).Stop()
	s.renew(s.alive, s.current.Load())
	return nil
}

// whileAlive returns a context that ends when the pod does.
func (k *cluster) whileAlive(pod *corev1.Pod) (alive context.Context, stop func()) {
	alive, end := context.WithCancelCause(context.Background())
	go func() {
		for now := range k.follow(alive, pod) {
			if err := k.gone(pod.Name, now); err != nil {
				end(err)
			}
		}
	}()
	return alive, func() { end(errors.New("the connection to the pod was closed")) }
}

// persist tries until it succeeds, meets a Failure, or learns of the pod's end.
func persist(ctx, alive context.Context, try func(context.Context) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	defer context.AfterFunc(alive, func() { end(context.Cause(alive)) })()
	for began, wait := time.Now(), retryPause; alive.Err() == nil; wait = min(2*wait, 4*time.Second) {
		once, cancel := context.WithTimeout(ctx, tryLimit)
		err := try(once)
		cancel()
		if _, final := errors.AsType[*sdk.Failure](err); err == nil || final || ctx.Err() == nil && time.Since(began) > reachLimit {
			return err
		}
		if !pause(ctx, wait) {
			return context.Cause(ctx)
		}
	}
	return context.Cause(alive)
}
