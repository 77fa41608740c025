package provider

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	recipeVersion = 1
	// recipePoll is how soon a connection learns that its sandbox is being removed.
	recipePoll = 100 * time.Millisecond
)

// recipe is what a sandbox is made from. A detached one is only that and its
// folders: each connection gets new namespaces around them.
type recipe struct {
	Version     int
	Workspace   string
	Mounts      []sdk.Mount
	NetworkMode sdk.NetworkMode
	Limits      sdk.Limits
}

func (s state) recipe() string { return filepath.Join(string(s), "recipe") }

// save writes no JSON, which would change a path that is not UTF-8.
func (s state) save(r recipe) error {
	r.Version = recipeVersion
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(r); err != nil {
		return err
	}
	return files.Replace(s.recipe(), data.Bytes(), 0o600)
}

func (s state) load() (r recipe, err error) {
	data, err := os.ReadFile(s.recipe())
	if err != nil {
		return r, err
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&r); err != nil || r.Version != recipeVersion {
		return r, fmt.Errorf("%s is not of version %d; use the release that made the sandbox, or remove it", s.recipe(), recipeVersion)
	}
	_, err = os.Stat(r.Workspace)
	return r, err
}

// forget lets no more connections in, and has those that exist end.
func (s state) forget() error { return removeIfThere(s.recipe()) }

func attach(ctx context.Context, config config, request sdk.AttachRequest) (sdk.Sandbox, error) {
	gone := sdk.Failf(sdk.FailureGone, "the native sandbox %s has been removed, or was not detached", request.ID)
	if !filepath.IsAbs(request.StateDir) {
		return nil, gone
	}
	state := state(request.StateDir)
	// The lock comes first, so that Destroy either waits for this connection or is seen by it.
	lock, err := os.Open(state.lock())
	var r recipe
	if err == nil {
		defer lock.Close()
		err = unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB)
	}
	if err == nil {
		r, err = state.load()
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.EWOULDBLOCK) {
		return nil, gone
	} else if err != nil {
		return nil, err
	}
	client, err := enter(ctx, config, state, r, lock)
	if err != nil {
		return nil, err
	}
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	go state.endWithRecipe(watching, client)
	return &sandbox{Client: client, leave: func() error { stop(); return nil }}, nil
}

// endWithRecipe is how a Destroy in another process reaches this one's connection.
func (s state) endWithRecipe(ctx context.Context, client *guest.Client) {
	for tick := time.Tick(recipePoll); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if _, err := os.Lstat(s.recipe()); errors.Is(err, fs.ErrNotExist) {
			_ = client.Close() // Destroy says if a process is left.
			return
		}
	}
}
