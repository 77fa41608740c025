// Package local runs commands as processes of the host, on Linux and macOS. It is
// for a sandbox provider that reaches its sandboxes through a program: the provider
// rewrites each command to start with that program, and a [Runner] does the rest.
//
// It confines nothing. The variables of a sandbox's command may come from an agent,
// so never give them to the host's program as its own: LD_PRELOAD would be obeyed.
package local

import (
	"os"
	"sync"
)

// Runner runs the commands of one sandbox. They end when it is closed, or when the
// plugin dies. The zero value is ready to use, and safe for concurrent use.
type Runner struct {
	mu     sync.Mutex
	closed bool
	// Every command's keeper reads lifeline, which ends when held is closed: by
	// Close, or by the kernel when the plugin is killed.
	lifeline, held *os.File
	sessions       map[session]bool
}

// Close kills every command and its descendants, and returns when they are gone.
// Exec then fails as [sdk.FailureGone].
func (r *Runner) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	if r.sessions == nil {
		return nil
	}
	for session := range r.sessions {
		session.kill()
	}
	r.sessions = nil
	_ = r.lifeline.Close()
	return r.held.Close()
}
