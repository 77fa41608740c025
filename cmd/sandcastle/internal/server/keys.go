package server

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/files"
)

const (
	keyHeader   = "Idempotency-Key"
	maxKeyBytes = 255
	keyLifetime = 24 * time.Hour
)

// keys remember what each idempotency key has started. They are files, since the answer that
// a client never got may be that of a server which then died.
type keys struct {
	// project keeps apart the keys of servers in different places.
	project string
	notify  func(string)

	mu sync.Mutex
	// busy has the keys whose requests are being answered.
	busy   map[string]chan struct{}
	pruned time.Time
}

// once calls start unless it has succeeded with this key.
func (k *keys) once(ctx context.Context, key, request string, start func() (string, error)) (string, error) {
	if key == "" || len(key) > maxKeyBytes {
		return "", malformed("an %s must have 1 to %d bytes: use a UUID", keyHeader, maxKeyBytes)
	}
	dir, err := k.folder()
	if err != nil {
		return "", fmt.Errorf("storing the %s: %w", keyHeader, err)
	}
	release, err := k.hold(ctx, key)
	if err != nil {
		return "", err
	}
	defer release()

	name, asked := digest(k.project+"\x00"+key), digest(request)
	stored, err := files.ReadIn(dir, name, 1<<10)
	switch before, id, _ := strings.Cut(string(stored), " "); {
	case files.Absent(err):
	case err != nil:
		return "", err
	case before != asked:
		return "", errorf(http.StatusConflict, "this %s has been used for another request: give each its own", keyHeader)
	default:
		return id, nil
	}
	id, err := start()
	if err == nil {
		if err := files.Replace(filepath.Join(dir, name), []byte(asked+" "+id), 0o600); err != nil {
			k.notify(fmt.Sprintf("%s would be started again by a repeated request: %v", id, err))
		}
	}
	return id, err
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (k *keys) hold(ctx context.Context, key string) (release func(), err error) {
	for mine := make(chan struct{}); ; {
		k.mu.Lock()
		theirs, taken := k.busy[key]
		if !taken {
			k.busy[key] = mine
		}
		k.mu.Unlock()
		if !taken {
			return func() {
				k.mu.Lock()
				defer k.mu.Unlock()
				delete(k.busy, key)
				close(mine)
			}, nil
		}
		select {
		case <-theirs:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// folder has the format's version in its path. Now and then it drops the old keys.
func (k *keys) folder() (string, error) {
	state, err := stateFolder()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(state, "keys", "1")
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.pruned) > time.Hour {
		k.pruned = time.Now()
		entries, _ := os.ReadDir(dir) // What cannot be dropped only takes room.
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keyLifetime {
				_ = os.Remove(filepath.Join(dir, entry.Name()))
			}
		}
	}
	return dir, os.MkdirAll(dir, 0o700)
}
